#pragma once

#include "model/learner.h"
#include "simd/tape.h"

namespace muzero {

/// The whole network's packed matrices, which all threads read.
struct UnrollWeights {
  UnrollWeights(const ModelSpec& spec, const Kernels& kernels, const float* parameters);

  TapeWeights representation, dynamics, reward, prediction;
};

/// Unrolls the model over some rows of a batch, and finds their losses and gradients.
class Unroll {
 public:
  Unroll(const ModelSpec& spec, const Kernels& kernels, const UnrollWeights& weights, int rows,
         int steps);

  /// Takes this many rows from `first_row` on, and adds to `gradients`.
  Losses run(const Batch& batch, int first_row, std::span<float> root_values, float* gradients);

 private:
  void forward(const Batch& batch, int first_row);
  /// Returns the loss of matching latents, which is found on the way.
  double backward(const Batch& batch, int first_row, float* gradients);
  double match_latents(const Batch& batch, int first_row, int step, float* gradient);
  double fit_controls(const Batch& batch, int first_row);
  /// Sets one head's gradient, and returns its loss. Without a support, targets are distributions.
  double fit(Tape& tape, int head, int width, const Support* support, const Targets& targets,
             int batch_rows, int first_row);

  const ModelSpec& spec_;
  const Kernels& kernels_;
  int rows_;
  int steps_;
  Tape representation_, dynamics_, reward_, prediction_;
  Tape seen_;  // the representation of later observations
  std::vector<float> log_sums_;
};

}  // namespace muzero
