#include "agent/rules_evaluator.h"

#include <algorithm>

namespace muzero {

RulesEvaluator::RulesEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner, int rows,
                               int slots)
    : WrappedEvaluator(spec, std::move(inner)),
      positions_(slots),
      roots_(rows),
      keys_(spec.input.frame_bytes(), spec.actions.count),
      histories_(spec.input.history() > 1 ? slots : 1, FrameHistory(spec.input)),
      frame_(spec.input.frame_bytes()),
      inputs_(static_cast<size_t>(rows) * spec.input.size()),
      judged_(rows, spec.actions.count) {}

void RulesEvaluator::plant(int slot, std::unique_ptr<Game> game, int player,
                           const FrameHistory& history, Random chance_random) {
  positions_[slot] = {std::move(game), player, slot};
  roots_[slot] = {chance_random};
  if (histories_.size() > 1) histories_[slot] = history;
}

Evaluator::Redrawn RulesEvaluator::redraw(int parent, int action) {
  const Position& from = positions_[parent];
  Root& root = roots_[from.root];
  SampledStep drawn = sample_step(*from.game, action, root.chance_random);
  const float reward = drawn.outcome.rewards[from.player];
  const auto known = from.outcomes.find({action, keys_.of(*drawn.game, drawn.outcome)});
  if (known == from.outcomes.end()) {
    drawn.varies = true;
    root.unplaced = std::move(drawn);
    return {0, reward};
  }
  // The two look alike, but may differ in what is hidden.
  positions_[known->second].game = std::move(drawn.game);
  return {known->second, reward};
}

Outcome RulesEvaluator::place(int parent, int action, int child) {
  Position& from = positions_[parent];
  Root& root = roots_[from.root];
  SampledStep drawn = root.unplaced.game ? std::move(root.unplaced)
                                         : sample_step(*from.game, action, root.chance_random);
  const bool varies = from.varies || drawn.varies;
  if (varies) from.outcomes[{action, keys_.of(*drawn.game, drawn.outcome)}] = child;
  const int player = drawn.game->player();
  positions_[child] = {std::move(drawn.game), player, from.root, varies};
  return drawn.outcome;
}

void RulesEvaluator::recurrent(std::span<const int> parents, std::span<const int> actions,
                               std::span<const int> children, Predictions& out) {
  const size_t width = spec_.actions.count;
  out.kind.resize(out.value.size());
  out.varies.resize(out.value.size());
  out.legal.assign(out.logits.size(), 1);
  size_t open = 0;
  for (size_t row = 0; row < parents.size(); ++row) {
    const Outcome outcome = place(parents[row], actions[row], children[row]);
    const Position& parent = positions_[parents[row]];
    const Position& child = positions_[children[row]];
    out.varies[row] = child.varies ? 1 : 0;
    out.reward[row] = outcome.rewards[parent.player];
    out.discount[row] = child.player == parent.player ? std::abs(spec_.discount) : spec_.discount;
    // A time limit is no end, so past one the game is judged like any other.
    out.kind[row] = outcome.terminated  ? NodeKind::terminal
                    : outcome.truncated ? NodeKind::horizon
                                        : NodeKind::decision;
    if (outcome.terminated) continue;
    child.game->mask({&out.legal[row * width], width});
    child.game->observe(frame_);
    FrameHistory& history = histories_.size() > 1
                                ? histories_[children[row]] = histories_[parents[row]]
                                : histories_[0];
    history.push(frame_, actions[row]);
    history.write(&inputs_[open++ * spec_.input.size()]);
  }
  if (open > 0) inner_->initial(static_cast<int>(open), inputs_.data(), judged_);
  for (size_t row = 0, from = 0; row < parents.size(); ++row) {
    if (out.kind[row] == NodeKind::terminal) continue;
    out.value[row] = judged_.value[from];
    std::copy_n(&judged_.logits[from++ * width], width, &out.logits[row * width]);
  }
}

}  // namespace muzero
