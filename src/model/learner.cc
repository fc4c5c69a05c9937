#include "model/learner.h"

namespace muzero {

double total_of(const Losses& losses) {
  double total = 0;
  for (const auto& [name, loss] : losses) total += loss;
  return total;
}

LearnerState LearnerState::starting_from(Weights weights) {
  const std::vector<float> zeros(weights.parameters.size());
  return {std::move(weights), zeros, zeros};
}

}  // namespace muzero
