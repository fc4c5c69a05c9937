#pragma once

#include <optional>

#include "core/thread_pool.h"
#include "simd/matrix.h"
#include "simd/patches.h"
#include "simd/sparse_convolution.h"
#include "simd/winograd.h"

namespace muzero {

/// A dense or convolution layer packed for inference, by whichever method suits its shape. A
/// row's result never depends on its batch.
class LinearLayer {
 public:
  /// With `action` (the with_action node before it) the layer reads the bare latent state, and
  /// looks up the action's contribution in a table.
  LinearLayer(const Kernels& kernels, const Graph& graph, const Node& node, const Node* action,
              bool cold);

  /// How many floats a layer's packed weights take.
  static int64_t packed_size(const Graph& graph, const Node& node);

  /// Packs the weights, each times its output channel's `scale`. `shift` becomes the bias.
  void load(const float* weights, const std::vector<float>& scale, const std::vector<float>& shift);

  /// `residual` and `pool` may be null. `last` is the last node fused in, for its activation.
  void run(int rows, const float* in, const int* actions, const float* residual, const Node& last,
           float* out, ThreadPool* pool) const;

 private:
  void load_action_table(const float* weights, const std::vector<float>& scale);
  void run_patches(int64_t first, int count, const float* in, Epilogue epilogue, float* out) const;

  const Node* node_;
  const Node* action_;
  int actions_;
  Shape in_;             // without the action's planes
  int stored_channels_;  // with them
  int taps_;
  std::optional<WinogradConvolution> winograd_;
  PackedMatrices matrix_;                    // if there is no `winograd_`
  std::optional<SparseConvolution> sparse_;  // beside the matrix, for an observation
  FloatBuffer bias_;
  FloatBuffer action_table_;
};

}  // namespace muzero
