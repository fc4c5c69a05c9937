#include "agent/rules_evaluator.h"

#include <algorithm>

namespace muzero {

RulesEvaluator::RulesEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner, int rows,
                               int slots)
    : WrappedEvaluator(spec, std::move(inner)),
      positions_(slots),
      roots_(rows),
      outcome_hasher_(spec.input.frame_bytes(), spec.actions.count),
      histories_(spec.input.history() > 1 ? slots : 1, FrameHistory(spec.input)),
      frame_(spec.input.frame_bytes()),
      inputs_(static_cast<size_t>(rows) * spec.input.size()),
      network_outputs_(rows, spec.actions.count) {}

void RulesEvaluator::set_root(int slot, std::unique_ptr<Game> game, int player,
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
  const auto known = from.outcomes.find({action, outcome_hasher_.of(*drawn.game, drawn.outcome)});
  if (known == from.outcomes.end()) {
    drawn.varies = true;
    root.pending_step = std::move(drawn);
    return {0, reward};
  }
  // The new outcome looks like the stored one, but its hidden state may differ.
  positions_[known->second].game = std::move(drawn.game);
  return {known->second, reward};
}

Outcome RulesEvaluator::step_into_slot(int parent, int action, int child) {
  Position& from = positions_[parent];
  Root& root = roots_[from.root];
  SampledStep drawn = root.pending_step.game ? std::move(root.pending_step)
                                             : sample_step(*from.game, action, root.chance_random);
  const bool varies = from.varies || drawn.varies;
  if (varies) from.outcomes[{action, outcome_hasher_.of(*drawn.game, drawn.outcome)}] = child;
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
  size_t network_rows = 0;
  for (size_t row = 0; row < parents.size(); ++row) {
    const Outcome outcome = step_into_slot(parents[row], actions[row], children[row]);
    const Position& parent = positions_[parents[row]];
    const Position& child = positions_[children[row]];
    out.varies[row] = child.varies ? 1 : 0;
    out.reward[row] = outcome.rewards[parent.player];
    out.discount[row] = child.player == parent.player ? std::abs(spec_.discount) : spec_.discount;
    // A time limit is not a true end, so the network still values a truncated position.
    out.kind[row] = outcome.truncated ? NodeKind::horizon : NodeKind::decision;
    if (outcome.terminated) {
      out.kind[row] = NodeKind::terminal;
      continue;
    }
    child.game->mask({&out.legal[row * width], width});
    child.game->observe(frame_);
    const bool history_per_slot = histories_.size() > 1;
    FrameHistory& history = histories_[history_per_slot ? children[row] : 0];
    if (history_per_slot) history = histories_[parents[row]];
    history.push(frame_, actions[row]);
    history.write(&inputs_[network_rows++ * spec_.input.size()]);
  }
  if (network_rows > 0)
    inner_->initial(static_cast<int>(network_rows), inputs_.data(), network_outputs_);
  for (size_t row = 0, from = 0; row < parents.size(); ++row) {
    if (out.kind[row] == NodeKind::terminal) continue;
    out.value[row] = network_outputs_.value[from];
    std::copy_n(&network_outputs_.logits[from++ * width], width, &out.logits[row * width]);
  }
}

}  // namespace muzero
