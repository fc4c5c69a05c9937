#include "agent/rules_evaluator.h"

#include <algorithm>
#include <utility>

#include "core/trace.h"

namespace muzero {
namespace {

/// √2 − 1, as a fraction of 2⁶⁴. Seeds this far apart form a low-discrepancy sequence, so a game
/// that picks its outcome from a seed's high bits gives each outcome close to its true frequency.
constexpr uint64_t kSeedStep = 0x6a09e667f3bcc909;

}  // namespace

RulesEvaluator::RulesEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner, int rows,
                               int slots, ThreadPool* pool)
    : WrappedEvaluator(spec, std::move(inner)),
      pool_(pool),
      outcome_hasher_(spec.input.frame_bytes(), spec.actions.count),
      frames_(rows * spec.input.frame_bytes()),
      inputs_(static_cast<size_t>(rows) * spec.input.size()),
      network_outputs_(spec.predictions(rows)) {
  grow(slots);
}

void RulesEvaluator::grow(int slots) {
  positions_.resize(slots);
  histories_.resize(spec_.input.history() > 1 ? slots : 1, FrameHistory(spec_.input));
}

void RulesEvaluator::set_root(int slot, std::unique_ptr<Game> game, int player,
                              const FrameHistory& history, std::span<const uint8_t> legal,
                              Random chance_random) {
  replace_game(slot, std::move(game));
  Position& root = positions_[slot];
  root.player = player;
  root.seed = chance_random.next();
  root.hash = pool_ != nullptr ? position_hash(history.latest(), legal, player) : 0;
  root.awaits_evaluation = false;
  root.draws.clear();
  if (histories_.size() > 1) histories_[slot] = history;
}

bool RulesEvaluator::looks_like(int slot, const FrameHistory& history,
                                std::span<const uint8_t> legal, int player) const {
  const Position& position = positions_[slot];
  if (position.hash != position_hash(history.latest(), legal, player)) return false;
  if (histories_.size() == 1) return true;
  std::vector<float> given(spec_.input.size()), stored(spec_.input.size());
  history.write(given.data());
  histories_[slot].write(stored.data());
  return given == stored;
}

void RulesEvaluator::replace_game(int slot, std::unique_ptr<Game> game) {
  positions_[slot].step = {std::move(game)};
}

void RulesEvaluator::step(Position& position, uint64_t seed, const Action& action) const {
  draw_outcome(position.step, seed, action.number, action.vector, spec_.input.spaces());
  position.player = position.step.game->player();
  position.seed = Random(seed, Stream::game_copies).next();
}

PerPlayer RulesEvaluator::rewards_for(int mover, const Outcome& outcome) const {
  PerPlayer rewards{};
  for (int seat = 0; seat < spec_.value_width; ++seat)
    rewards[seat] = outcome.reward((mover + seat) % spec_.players);
  return rewards;
}

void RulesEvaluator::redraw(std::span<Redraw> requests) {
  const PhaseScope scope(Phase::environment);
  step_together(*positions_[requests[0].parent].step.game, [&] {
    for (Redraw& request : requests) {
      Position& from = positions_[request.parent];
      const Action action{request.action, request.vector};
      Draws& draws = from.draws[action.key()];
      Position drawn{{from.step.game->clone()}};
      step(drawn, from.seed + kSeedStep * ++draws.count, action);
      request.rewards = rewards_for(from.player, drawn.step.outcome);
      const auto [entry, is_new] = draws.slots.try_emplace(
          outcome_hasher_.of(*drawn.step.game, drawn.step.outcome), request.spare_slot);
      request.slot = entry->second;
      if (is_new) {
        drawn.step.varies = drawn.awaits_evaluation = true;
        positions_[request.slot] = std::move(drawn);
      } else {
        // The new outcome looks like the stored one, but its hidden state may differ.
        positions_[request.slot].step.game = std::move(drawn.step.game);
      }
    }
  });
}

std::vector<std::optional<float>> RulesEvaluator::final_rewards(int slot,
                                                                std::span<const int> actions) {
  const Position& from = positions_[slot];
  // Trying each action for an immediate end pays only against an opponent, and proves nothing after
  // a random step.
  if (spec_.players == 1 || from.step.varies) return {};
  const PhaseScope scope(Phase::environment);
  std::vector<std::optional<float>> rewards;
  step_together(*from.step.game, [&] {
    for (const int action : actions) {
      SampledStep tried{from.step.game->clone()};
      draw_outcome(tried, from.seed, action);
      rewards.emplace_back();
      if (tried.outcome.terminated && !tried.varies)
        rewards.back() = tried.outcome.reward(from.player);
    }
  });
  return rewards;
}

std::optional<uint64_t> RulesEvaluator::key_after(int slot, int action) {
  const Position& from = positions_[slot];
  if (from.step.varies) return std::nullopt;
  const PhaseScope scope(Phase::environment);
  SampledStep tried{from.step.game->clone()};
  draw_outcome(tried, from.seed, action);
  if (tried.varies || tried.outcome.ended()) return std::nullopt;
  return hash_rewards(outcome_hasher_.of(*tried.game, tried.outcome) + from.player, tried.outcome);
}

void RulesEvaluator::recurrent(std::span<const int> parents, std::span<const int> actions,
                               std::span<const int> children, Predictions& out) {
  leaves_.clear();
  for (size_t row = 0; row < parents.size(); ++row)
    leaves_.push_back({parents[row], children[row], {actions[row], {}}});
  evaluate_leaves(out);
}

void RulesEvaluator::recurrent_by_vectors(std::span<const int> parents,
                                          std::span<const float> vectors,
                                          std::span<const int> children, Predictions& out) {
  const size_t size = spec_.actions.vector_size();
  leaves_.clear();
  for (size_t row = 0; row < parents.size(); ++row)
    leaves_.push_back({parents[row], children[row], {0, vectors.subspan(row * size, size)}});
  evaluate_leaves(out);
}

std::span<uint8_t> RulesEvaluator::frame_of(size_t row) {
  return std::span(frames_).subspan(row * spec_.input.frame_bytes(), spec_.input.frame_bytes());
}

void RulesEvaluator::step_leaf(size_t row, Predictions& out) {
  const Position& parent = positions_[leaves_[row].parent];
  Position& child = positions_[leaves_[row].child];
  if (!std::exchange(child.awaits_evaluation, false)) step(child, parent.seed, leaves_[row].action);
  const Outcome& outcome = child.step.outcome;
  child.step.varies = child.step.varies || parent.step.varies;
  out.varies[row] = child.step.varies ? 1 : 0;
  std::copy_n(rewards_for(parent.player, outcome).begin(), spec_.value_width,
              out.rewards_of(row).begin());
  out.discount[row] = child.player == parent.player ? std::abs(spec_.discount) : spec_.discount;
  if (outcome.terminated) {
    out.kind[row] = NodeKind::terminal;
    out.turn[row] = 0;  // a game that is over need not have a player to move
    return;
  }
  out.turn[row] = (child.player - parent.player + spec_.players) % spec_.value_width;
  // A time limit is not a true end, so the network still values a truncated position.
  out.kind[row] = outcome.truncated ? NodeKind::horizon : NodeKind::decision;
  const std::span legal =
      std::span(out.legal).subspan(row * spec_.actions.count, spec_.actions.count);
  child.step.game->mask(legal);
  child.step.game->observe(frame_of(row));
  if (child.step.varies || pool_ != nullptr)
    child.hash = position_hash(frame_of(row), legal, child.player, outcome.truncated);
}

void RulesEvaluator::step_leaves(Predictions& out) {
  for (const Leaf& leaf : leaves_) {
    Position& child = positions_[leaf.child];
    if (child.awaits_evaluation) continue;
    child.step.game = positions_[leaf.parent].step.game->clone();
    child.hash = 0;
    child.draws.clear();
  }
  constexpr int kLeastRowsPerThread = 8;
  const auto step_rows = [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) step_leaf(row, out);
  };
  if (pool_ != nullptr && adapter_of(*positions_[leaves_[0].child].step.game) == nullptr) {
    pool_->for_ranges(std::ssize(leaves_), kLeastRowsPerThread, step_rows);
  } else {
    step_rows(0, std::ssize(leaves_));
  }
  for (const Leaf& leaf : leaves_) {
    if (const Position& child = positions_[leaf.child]; child.step.varies)
      positions_[leaf.parent].draws[leaf.action.key()].slots.try_emplace(child.hash, leaf.child);
  }
}

void RulesEvaluator::write_input(size_t row, float* input) {
  const Leaf& leaf = leaves_[row];
  const bool history_per_slot = histories_.size() > 1;
  FrameHistory& history = histories_[history_per_slot ? leaf.child : 0];
  if (history_per_slot) history = histories_[leaf.parent];
  history.push(frame_of(row), leaf.action.number);
  history.write(input);
}

void RulesEvaluator::evaluate_leaves(Predictions& out) {
  out.kind.resize(out.rows());
  out.varies.resize(out.rows());
  out.legal.assign(out.rows() * spec_.actions.count, 1);
  {
    const PhaseScope scope(Phase::environment);  // includes the wait for Python's lock
    step_together(*positions_[leaves_[0].parent].step.game, [&] { step_leaves(out); });
  }

  size_t network_rows = 0;
  for (size_t row = 0; row < leaves_.size(); ++row) {
    if (out.kind[row] != NodeKind::terminal)
      write_input(row, &inputs_[network_rows++ * spec_.input.size()]);
  }
  if (network_rows > 0)
    inner_->initial(static_cast<int>(network_rows), inputs_.data(), network_outputs_);
  const size_t width = spec_.policy_width();
  for (size_t row = 0, from = 0; row < leaves_.size(); ++row) {
    if (out.kind[row] == NodeKind::terminal) continue;
    std::ranges::copy(network_outputs_.values_of(from), out.values_of(row).begin());
    std::copy_n(&network_outputs_.logits[from++ * width], width, &out.logits[row * width]);
  }
}

}  // namespace muzero
