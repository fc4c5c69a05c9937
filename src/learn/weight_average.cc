#include "learn/weight_average.h"

#include <cmath>

#include "core/trace.h"

namespace muzero {

void WeightAverage::add(const LearnerReplica& learner, int64_t updates_before) {
  if (share_ == 0 || learner.updates() == updates_before) return;
  const PhaseScope scope(Phase::update);
  const Weights latest = learner.weights();
  if (empty()) average_ = latest;
  const auto updates = static_cast<double>(learner.updates());
  const auto step =
      static_cast<float>(1 - std::pow(static_cast<double>(updates_before) / updates, 1 / share_));
  for (const auto part : {&Weights::parameters, &Weights::statistics}) {
    std::vector<float>& average = average_.*part;
    for (size_t i = 0; i < average.size(); ++i)
      average[i] += step * ((latest.*part)[i] - average[i]);
  }
}

void WeightAverage::restore(Weights stored, const WeightLayout& layout) {
  average_ = std::move(stored);
  require_stored(empty() || average_.fits(layout), "the averaged weights");
}

}  // namespace muzero
