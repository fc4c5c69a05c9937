#pragma once

#include <vector>

#include "model/graph.h"
#include "simd/matrix.h"

namespace muzero {

/// A convolution of images that are mostly zeros, such as planes of bits. Each value that is not
/// zero looks up its weights, and adds them to the outputs that it reaches. The result equals that
/// of direct convolution, so each batch can take whichever is faster.
class SparseConvolution {
 public:
  SparseConvolution(const Kernels& kernels, const Node& node, const Shape& in);

  /// The weights lie as [output][tap][input].
  void load(const float* weights);

  /// Whether these images have few enough values that are not zero.
  bool suits(int rows, const float* images) const;
  /// The epilogue must have no addend.
  void run(int rows, const float* images, const Epilogue& epilogue, float* out) const;
  void add_weight_gradients(int rows, const float* images, const float* out_gradient,
                            float* sum) const;

 private:
  PixelUses uses() const;

  const Kernels* kernels_;
  Shape in_, out_;
  int fan_in_;
  std::vector<PixelUse> uses_;
  std::vector<int> starts_;
  FloatBuffer weights_;  // as [tap][input][output]
};

}  // namespace muzero
