#pragma once

#include <optional>

#include "simd/matrix.h"
#include "simd/patches.h"
#include "simd/sparse_convolution.h"
#include "simd/winograd.h"

namespace muzero {

/// A dense or convolution layer in training, with its weights packed for both directions. Any
/// number of threads may run it at once.
class TrainableLinear {
 public:
  /// `source_channels` is how many of each input pixel's channels get a gradient: none, all, or if
  /// `can_skip_channels` says so, the first few. `parameters` are all of the model's.
  TrainableLinear(const Kernels& kernels, const Graph& graph, const Node& node, int source_channels,
                  const float* parameters);

  static bool can_skip_channels(const Graph& graph, const Node& node, int source_channels);

  /// Packs the weights again. It must be called after the parameters change.
  void repack();

  /// Applies the node's activation too.
  void forward(int rows, const float* in, float* out) const;
  /// Adds to `in_gradient` if `accumulate`, and otherwise overwrites it.
  void backward(int rows, const float* out_gradient, bool accumulate, float* in_gradient) const;
  void add_parameter_gradients(std::span<const LayerCall> calls, float* parameter_gradients) const;

 private:
  /// Whether the input is the matrix to multiply, with no patches to gather.
  bool reads_rows_whole() const { return node_.op == Op::dense || patches_.are_the_input(); }
  /// Calls visit(first output pixel, count, scratch for their patches) over all rows' pixels.
  template <class Visit>
  void for_each_block(int rows, const Visit& visit) const;
  void add_weight_gradients(const LayerCall& call, float* sum) const;

  const Kernels& kernels_;
  const Node& node_;
  const float* parameters_;
  Patches patches_;
  int fan_in_, source_size_;
  bool allows_int16_;
  // A layer has either the Winograd convolution or the two matrices.
  std::optional<WinogradConvolution> winograd_;
  PackedMatrices forward_, backward_;
  std::optional<SparseConvolution> sparse_;  // beside the matrices, for an observation
};

}  // namespace muzero
