#pragma once

#include "bench/measuring.h"
#include "model/learner.h"

namespace muzero {

/// Random targets, some beyond the supports, with some weights zero.
inline Batch random_batch(const ModelSpec& spec, int rows, int steps, uint64_t seed) {
  Batch batch(spec, rows, steps);
  Random random(seed, Stream::sample);
  batch.inputs = random_numbers(batch.inputs.size(), seed);
  for (int& action : batch.actions) action = random.below(spec.actions);
  for (Targets* targets : {&batch.reward, &batch.value, &batch.turn, &batch.policy, &batch.end}) {
    if (targets->weights.empty()) continue;
    const size_t width = targets->values.size() / targets->weights.size();
    for (size_t entry = 0; entry < targets->weights.size(); ++entry) {
      targets->weights[entry] = static_cast<float>(std::max(random.uniform(-0.2, 1), 0.0) / rows);
      const std::span<float> values(&targets->values[entry * width], width);
      const auto share = static_cast<float>(random.uniform());
      if (width == 1) {
        values[0] = 24 * share - 12;
      } else {
        values[random.below(static_cast<int>(width))] += share;
        values[0] += 1 - share;
      }
    }
  }
  batch.later_inputs = random_numbers(batch.later_inputs.size(), seed + 1);
  for (float& weight : batch.later_weights) weight = static_cast<float>(random.uniform() / rows);
  return batch;
}

}  // namespace muzero
