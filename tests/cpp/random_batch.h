#pragma once

#include "bench/measuring.h"
#include "model/learner.h"

namespace muzero {

/// Random observations, actions and targets, with some targets beyond the supports and some weights
/// zero.
inline Batch random_batch(const ModelSpec& spec, int rows, int moves, uint64_t seed) {
  Batch batch(spec, rows, moves);
  Random random(seed, Stream::sample);
  for (int number = 0; number < batch.columns(); ++number) {
    const auto& [name, per, width] = spec.columns[number];
    const std::span<float> column = batch.column(number);
    const bool is_action = number == spec.action_column;
    if (number == spec.initial_memory_column) continue;
    if (name.ends_with("observation") || (is_action && spec.actions.continuous())) {
      std::ranges::copy(random_numbers(column.size(), 100 * seed + number), column.begin());
      continue;
    }
    for (size_t first = 0; first < column.size(); first += width) {
      float* entry = &column[first];
      const auto share = static_cast<float>(random.uniform());
      if (name.ends_with("weight")) {
        *entry = std::max(1.2F * share - 0.2F, 0.0F) / static_cast<float>(rows);
      } else if (is_action && width == 1) {
        *entry = static_cast<float>(random.below(spec.actions.count));
      } else if (is_action) {
        entry[random.below(spec.actions.count)] = 1;
      } else if (width == 1) {
        *entry = 24 * share - 12;
      } else {
        entry[random.below(width)] += share;
        entry[0] += 1 - share;
      }
    }
  }
  return batch;
}

}  // namespace muzero
