#include "agent/planner.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/trace.h"
#include "muzero/error.h"

namespace muzero {
namespace {

/// The first sample is the policy's mode. Measuring the shift from the samples' plain mean cancels
/// the luck of their draw, so a search that prefers none of them takes the mode itself.
std::vector<float> blend_of(const SearchResult& result, size_t dimensions) {
  std::vector<float> blend(result.samples.data(), result.samples.data() + dimensions);
  const float even_share = 1 / static_cast<float>(result.policy.size());
  for (size_t edge = 0; edge < result.policy.size(); ++edge) {
    for (size_t d = 0; d < dimensions; ++d)
      blend[d] += (result.policy[edge] - even_share) * result.samples[edge * dimensions + d];
  }
  for (float& number : blend) number = std::clamp(number, -1.0F, 1.0F);
  return blend;
}

}  // namespace

int samples_for(const ModelSpec& spec, const SearchSettings& search) {
  constexpr int kDefaultContinuousSamples = 8;
  if (search.samples > 0 && (spec.outcomes > 0 || spec.real_rules()))
    throw InputError("search.samples does not go with network.chance or network.real_rules");
  return search.samples == 0 && spec.actions.continuous() ? kDefaultContinuousSamples
                                                          : search.samples;
}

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

Planner::Planner(const PlannerSetup& setup, int capacity)
    : spec_(&setup.spec),
      width_(samples_for(*spec_, setup.search) > 0 ? samples_for(*spec_, setup.search)
                                                   : spec_->policy_width()),
      simulations_(setup.search.simulations),
      blends_(setup.search.blend_samples && spec_->actions.continuous() && simulations_ > 0),
      search_(Search::create(setup.search, static_cast<int>(width_), capacity, setup.stop)),
      inputs_(static_cast<size_t>(spec_->input.size()) * capacity),
      legal_(static_cast<size_t>(spec_->actions.count + spec_->outcomes) * capacity),
      roots_(capacity, static_cast<int>(width_)),
      results_(capacity) {
  const int slots = Search::slots(setup.search, capacity);
  evaluator_ = setup.model.evaluator(capacity, spec_->real_rules() ? capacity : slots);
  if (spec_->outcomes > 0) {
    evaluator_ = std::make_unique<ChanceEvaluator>(*spec_, std::move(evaluator_));
  } else if (spec_->real_rules() && setup.search.simulations > 0) {
    evaluator_ = std::make_unique<RulesEvaluator>(*spec_, std::move(evaluator_), capacity, slots);
    rules_ = static_cast<RulesEvaluator*>(evaluator_.get());
  } else if (samples_for(*spec_, setup.search) > 0) {
    evaluator_ = std::make_unique<SampledEvaluator>(*spec_, std::move(evaluator_), width_,
                                                    setup.search, capacity, slots);
    sampled_ = static_cast<SampledEvaluator*>(evaluator_.get());
  }
}

void Planner::add(const FrameHistory& history, std::span<const uint8_t> legal) {
  history.write(&inputs_[static_cast<size_t>(rows_) * spec_->input.size()]);
  std::ranges::copy(legal, &legal_[rows_ * (legal.size() + spec_->outcomes)]);
  ++rows_;
}

void Planner::add(const FrameHistory& history, const TimeStep& step, const Environment& environment,
                  int game, Random chance_random) {
  if (rules_ != nullptr) {
    std::unique_ptr<Game> copy = environment.clone(game);
    if (!copy)
      throw InputError("network.real_rules needs an environment whose games can be copied");
    rules_->set_root(rows_, std::move(copy), step.player, history, chance_random);
  }
  add(history, step.legal);
}

void Planner::add(const FrameHistory& history, std::span<const uint8_t> legal, const Game* rules,
                  Random chance_random) {
  if (rules_ != nullptr) {
    std::unique_ptr<Game> copy = rules != nullptr ? rules->clone() : nullptr;
    if (!copy || !copy->set_position(history.latest())) {
      throw InputError(
          "this agent searches the real rules, and its game cannot be set up from an observation: "
          "use evaluate, or no simulations and no reanalyse");
    }
    const int player = copy->player();
    rules_->set_root(rows_, std::move(copy), player, history, chance_random);
  }
  add(history, legal);
}

std::span<const float> Planner::network_values() {
  const PhaseScope scope(Phase::network);
  const int rows = std::exchange(rows_, 0);
  if (rows > 0) evaluator_->initial(rows, inputs_.data(), roots_);
  return {roots_.value.data(), static_cast<size_t>(rows)};
}

std::span<const SearchResult> Planner::search(std::span<Random> noise) {
  const size_t rows = network_values().size();
  if (sampled_ != nullptr) sampled_->sample_roots(static_cast<int>(rows), legal_, noise, roots_);
  const std::span<const SearchResult> found =
      search_->run(*evaluator_, static_cast<int>(rows), roots_,
                   sampled_ != nullptr ? roots_.legal : legal_, noise);
  if (sampled_ == nullptr && spec_->outcomes == 0) return found;
  for (size_t row = 0; row < rows; ++row) {
    SearchResult& result = results_[row] = found[row];
    if (sampled_ != nullptr) {
      result.samples.assign(sampled_->samples_of(row).begin(), sampled_->samples_of(row).end());
      if (blends_ && noise.empty()) result.blend = blend_of(result, spec_->actions.dimensions);
      continue;
    }
    result.visits.resize(spec_->actions.count);
    result.q.resize(spec_->actions.count);
    result.policy.resize(spec_->actions.count);
  }
  return {results_.data(), rows};
}

std::vector<float> Planner::advantages_of(std::span<const float> action_vectors) {
  const int rows = static_cast<int>(action_vectors.size()) / spec_->actions.dimensions;
  std::vector<float> advantages(rows);
  if (simulations_ == 0) return advantages;  // there are no slots for children
  const PhaseScope scope(Phase::network);
  std::vector<int> roots(rows), children(rows);
  std::iota(roots.begin(), roots.end(), 0);
  std::iota(children.begin(), children.end(), rows);
  Predictions after(rows, spec_->policy_width());
  evaluator_->recurrent_by_vectors(roots, action_vectors, children, after);
  for (int row = 0; row < rows; ++row) {
    advantages[row] =
        after.reward[row] + after.discount[row] * after.value[row] - results_[row].target_value;
  }
  return advantages;
}

}  // namespace muzero
