#include "agent/long_planner.h"

#include <utility>

#include "agent/planner.h"

namespace muzero {
namespace {

int rows_for(const ThreadPool& pool) {
  return std::min(16 * pool.size(), LongSearch::kFirstSlots / 2);
}

PlannerSetup with_at_least_one_simulation(PlannerSetup setup) {
  setup.search.simulations = std::max(setup.search.simulations, 1);
  return setup;
}

/// A search stops early once its tree takes about a gigabyte.
int max_nodes(const ModelSpec& spec, int edges) {
  constexpr double kMostBytes = 1e9;
  constexpr double kBytesOfGame = 2000;  // a guess at one copy of a game, without its frames
  const double state =
      spec.real_rules()
          ? kBytesOfGame +
                static_cast<double>(spec.input.frame_bytes()) * (1 + spec.input.history())
          : static_cast<double>(sizeof(float)) * (spec.latent().size() + spec.memory_size());
  return static_cast<int>(kMostBytes / (state + LongSearch::bytes_per_node(edges)));
}

}  // namespace

LongPlanner::LongPlanner(const PlannerSetup& setup, ThreadPool& pool)
    : stop_(setup.stop),
      evaluator_(with_at_least_one_simulation(setup), rows_for(pool), LongSearch::kFirstSlots,
                 &pool),
      search_(*evaluator_.outermost, evaluator_.width, setup.spec.value_width,
              {rows_for(pool), max_nodes(setup.spec, evaluator_.width), setup.search.max_depth}) {}

// Returns the key by which the search merges transpositions, or null if it must not. Only a game
// that can be set up from an observation guarantees that equal observations are equal positions. In
// any other, a shared node could prove a result that holds for only one of its parents.
LongSearch::PositionKey LongPlanner::position_key(const FrameHistory& history) const {
  RulesEvaluator* rules = evaluator_.rules;
  const ModelSpec& spec = *evaluator_.spec;
  if (rules == nullptr || evaluator_.sampled != nullptr || spec.values_each_player() ||
      spec.input.history() > 1 || spec.input.has_action_planes() ||
      !game_at(history.latest(), rules->game_in(0))) {
    return nullptr;
  }
  return [rules](int slot, int action) { return rules->key_after(slot, action); };
}

void LongPlanner::plant(const FrameHistory& history, std::span<const uint8_t> legal) {
  const ModelSpec& spec = *evaluator_.spec;
  std::vector<float> input(spec.input.size());
  history.write(input.data());
  Predictions root(1, evaluator_.width, spec.value_width);
  evaluator_.outermost->initial(1, input.data(), root);
  if (evaluator_.sampled != nullptr) {
    evaluator_.sampled->sample_roots(1, legal, {}, root);
  } else {
    root.legal.assign(legal.begin(), legal.end());
    root.legal.resize(evaluator_.width);  // chance outcomes are illegal at the root
  }
  search_.plant(root, root.legal, position_key(history));
}

SearchResult LongPlanner::plan(const FrameHistory& history, std::span<const uint8_t> legal,
                               std::unique_ptr<Game> copy, Random chance_random,
                               const Budget& budget) {
  const bool may_reuse_tree = std::exchange(has_tree_, false) && evaluator_.sampled == nullptr;
  std::optional<int> kept;
  if (RulesEvaluator* rules = evaluator_.rules; rules != nullptr) {
    if (!copy)
      throw InputError("network.real_rules needs an environment whose games can be copied");
    const int player = copy->player();
    if (may_reuse_tree)
      kept = search_.move_root(
          [&](int slot) { return rules->looks_like(slot, history, legal, player); });
    if (kept) {
      rules->replace_game(*kept, std::move(copy));
    } else {
      rules->set_root(0, std::move(copy), player, history, legal, chance_random);
    }
  }
  if (!kept) plant(history, legal);
  SearchResult result = search_.run(budget, stop_);
  if (evaluator_.has_other_edges()) evaluator_.describe_edges(0, true, result);
  has_tree_ = true;
  return result;
}

}  // namespace muzero
