#pragma once

#include "core/random.h"
#include "model/learner.h"
#include "replay/episode.h"

namespace muzero {

/// config/fields.cc documents every setting.
struct TargetSettings {
  double discount = 0.997;
  int unroll_steps = 5;
  int td_steps = 10;
  double td_lambda = 1;
  double root_weight = 1;
  LossWeights loss_weights = {};
  int64_t td_shrink_updates = 0;
  int64_t search_value_after = 0;
  int64_t search_value_age = 0;
  bool symmetries = false;
  int augment_shift = 0;
  double augment_intensity = 0;

  int lookahead() const { return unroll_steps + td_steps; }
  /// The n of a move's n-step value target, once the run has made `updates` updates. With 0 the
  /// target is the search's value.
  int steps_for(const Move& move, int64_t updates) const;
};

/// Writes the network's input at `move`, transformed by `symmetry` if there is one.
void write_input(const Episode& episode, int move, const InputLayout& layout, float* row,
                 const Symmetry* symmetry = nullptr);

/// Writes one row of a batch: the input at `move`, and the actions and targets that follow it.
/// All its losses are multiplied by `weight`.
void write_row(const Episode& episode, int move, const ModelSpec& spec,
               const TargetSettings& settings, float weight, Random& random, int row, Batch& batch,
               int64_t updates = 0);

}  // namespace muzero
