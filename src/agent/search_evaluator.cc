#include "agent/search_evaluator.h"

#include <algorithm>

namespace muzero {
namespace {

/// Averages the sampled continuous actions under the search's policy, with the samples' plain mean
/// as a control variate. The first sample is the network's mode, so a search that prefers no sample
/// returns the mode itself.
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
  constexpr int kDefaultVectorSamples = 8;
  if (search.samples > 0 && spec.outcomes > 0)
    throw InputError("search.samples does not go with network.chance");
  return search.samples == 0 && spec.actions.is_vector() ? kDefaultVectorSamples : search.samples;
}

SearchEvaluator::SearchEvaluator(const PlannerSetup& setup, int rows, int slots, ThreadPool* pool)
    : spec(&setup.spec),
      width(spec->policy_width()),
      blends(setup.search.blend_samples && spec->actions.dimensions > 0 &&
             spec->actions.factors.empty() && setup.search.simulations > 0),
      outermost(setup.model.evaluator(rows, spec->real_rules() ? rows : slots, pool)) {
  if (spec->outcomes > 0)
    outermost = std::make_unique<ChanceEvaluator>(*spec, std::move(outermost));
  if (spec->real_rules() && setup.search.simulations > 0) {
    auto wrapped = std::make_unique<RulesEvaluator>(*spec, std::move(outermost), rows, slots, pool);
    rules = wrapped.get();
    outermost = std::move(wrapped);
  }
  if (const int samples = samples_for(*spec, setup.search); samples > 0) {
    width = samples;
    auto wrapped = std::make_unique<SampledEvaluator>(*spec, std::move(outermost), samples,
                                                      setup.search, rows, slots);
    sampled = wrapped.get();
    outermost = std::move(wrapped);
  }
}

void SearchEvaluator::describe_edges(int root, bool greedy, SearchResult& result) const {
  if (sampled != nullptr) {
    result.samples.assign(sampled->samples_of(root).begin(), sampled->samples_of(root).end());
    if (blends && greedy) result.blend = blend_of(result, spec->actions.dimensions);
    return;
  }
  result.visits.resize(spec->actions.count);
  result.q.resize(spec->actions.count);
  result.policy.resize(spec->actions.count);
}

}  // namespace muzero
