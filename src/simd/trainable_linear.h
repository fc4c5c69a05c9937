#pragma once

#include <optional>

#include "simd/matrix.h"
#include "simd/patches.h"
#include "simd/winograd.h"

namespace muzero {

/// A dense or convolution layer in training, with its weights packed for both directions. Any
/// number of threads may run it at once.
class TrainableLinear {
 public:
  /// `source_size` is how many values of each input row get a gradient: none, all, or for a dense
  /// layer the first few. `parameters` are all of the model's.
  TrainableLinear(const Kernels& kernels, const Graph& graph, const Node& node, int source_size,
                  const float* parameters);

  /// After the parameters have changed.
  void repack();

  /// Applies the node's activation too.
  void forward(int rows, const float* in, float* out) const;
  /// Adds to `in_gradient` if `accumulate`, and otherwise overwrites it.
  void backward(int rows, const float* out_gradient, bool accumulate, float* in_gradient) const;
  void add_parameter_gradients(int rows, const float* in, const float* out_gradient,
                               float* parameter_gradients) const;

 private:
  /// Calls visit(first output pixel, count, scratch for their patches) over all rows' pixels.
  template <class Visit>
  void for_each_block(int rows, const Visit& visit) const;

  const Kernels& kernels_;
  const Node& node_;
  const float* parameters_;
  Patches patches_;
  int fan_in_, source_size_;
  // A layer has either the two matrices or the two convolutions.
  PackedMatrices forward_, backward_;
  std::optional<WinogradConvolution> winograd_forward_, winograd_backward_;
};

}  // namespace muzero
