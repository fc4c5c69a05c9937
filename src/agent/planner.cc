#include "agent/planner.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/trace.h"
#include "muzero/error.h"

namespace muzero {

int action_of(std::span<const float> samples, int edge, std::span<float> action_vector) {
  if (samples.empty()) return edge;
  std::copy_n(&samples[edge * action_vector.size()], action_vector.size(), action_vector.begin());
  return action_vector.empty() ? static_cast<int>(samples[edge]) : 0;
}

int chosen_action(const SearchResult& result, std::span<float> action_vector) {
  if (result.blend.empty()) return action_of(result, result.action, action_vector);
  std::ranges::copy(result.blend, action_vector.begin());
  return 0;
}

size_t edge_of(std::span<const float> samples, int action) {
  if (samples.empty()) return action;
  return std::ranges::find(samples, static_cast<float>(action)) - samples.begin();
}

std::unique_ptr<Game> game_at(std::span<const uint8_t> frame, const Game* rules) {
  std::unique_ptr<Game> copy = rules != nullptr ? rules->clone() : nullptr;
  if (!copy || !copy->set_position(frame)) return nullptr;
  return copy;
}

Planner::Planner(const PlannerSetup& setup, int capacity)
    : spec_(&setup.spec),
      simulations_(setup.search.simulations),
      evaluator_(setup, capacity, Search::slots(setup.search, capacity)),
      search_(Search::create(setup.search, evaluator_.width, capacity, setup.stop)),
      inputs_(static_cast<size_t>(spec_->input.size()) * capacity),
      legal_(static_cast<size_t>(spec_->actions.count + spec_->outcomes) * capacity),
      roots_(capacity, evaluator_.width, spec_->value_width),
      results_(capacity) {}

void Planner::add(const FrameHistory& history, std::span<const uint8_t> legal) {
  history.write(&inputs_[static_cast<size_t>(rows_) * spec_->input.size()]);
  std::ranges::copy(legal, &legal_[rows_ * (legal.size() + spec_->outcomes)]);
  ++rows_;
}

void Planner::add(const FrameHistory& history, const TimeStep& step, const Environment& environment,
                  int game, Random chance_random) {
  add(history, step.legal, evaluator_.rules != nullptr ? environment.clone(game) : nullptr,
      chance_random);
}

void Planner::add(const FrameHistory& history, std::span<const uint8_t> legal,
                  std::unique_ptr<Game> copy, Random chance_random) {
  if (evaluator_.rules != nullptr) {
    if (!copy)
      throw InputError("network.real_rules needs an environment whose games can be copied");
    const int player = copy->player();
    evaluator_.rules->set_root(rows_, std::move(copy), player, history, legal, chance_random);
  }
  add(history, legal);
}

void Planner::with_games(const std::function<void()>& work) const {
  const Game* game = evaluator_.rules != nullptr ? evaluator_.rules->game_in(0) : nullptr;
  if (game == nullptr) {
    work();
    return;
  }
  // A clone is passed, since the work may destroy the game in slot 0.
  step_together(*game->clone(), work);
}

std::span<const float> Planner::network_values() {
  const PhaseScope scope(Phase::network);
  const int rows = std::exchange(rows_, 0);
  if (rows > 0) evaluator_.outermost->initial(rows, inputs_.data(), roots_);
  return {roots_.value.data(), rows * roots_.value_width};
}

std::span<const SearchResult> Planner::search(std::span<Random> noise) {
  const int rows = rows_;
  network_values();
  SampledEvaluator* sampled = evaluator_.sampled;
  if (sampled != nullptr) sampled->sample_roots(rows, legal_, noise, roots_);
  const std::span<const SearchResult> found = search_->run(
      *evaluator_.outermost, rows, roots_, sampled != nullptr ? roots_.legal : legal_, noise);
  if (!evaluator_.has_other_edges()) return found;
  for (int row = 0; row < rows; ++row)
    evaluator_.describe_edges(row, noise.empty(), results_[row] = found[row]);
  return {results_.data(), found.size()};
}

std::vector<PerPlayer> Planner::advantages_of(std::span<const float> action_vectors) {
  const int rows = static_cast<int>(action_vectors.size()) / spec_->actions.vector_size();
  std::vector<PerPlayer> advantages(rows);
  if (simulations_ == 0) return advantages;  // there are no slots for children
  const PhaseScope scope(Phase::network);
  std::vector<int> roots(rows), children(rows);
  std::iota(roots.begin(), roots.end(), 0);
  std::iota(children.begin(), children.end(), rows);
  Predictions after = spec_->predictions(rows);
  evaluator_.outermost->recurrent_by_vectors(roots, action_vectors, children, after);
  for (int row = 0; row < rows; ++row) {
    const SearchResult& root = results_[row];
    advantages[row] =
        after.transition(row).returns_before(after.leaf_values(row), spec_->value_width);
    advantages[row][0] -= root.target_value;
    for (int seat = 1; seat < spec_->value_width; ++seat)
      advantages[row][seat] -= root.player_values[seat];
  }
  return advantages;
}

}  // namespace muzero
