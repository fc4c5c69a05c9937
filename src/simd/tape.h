#pragma once

#include "simd/matrix.h"
#include "simd/patches.h"
#include "simd/simple_ops.h"

namespace muzero {

/// A graph's matrices packed both ways, for the forward and the backward pass.
class TapeWeights {
 public:
  TapeWeights(const Graph& graph, const Kernels& kernels, const float* parameters);

  /// Repacks one node after the parameters have changed.
  void refresh(int node);

 private:
  friend class Tape;
  const Graph& graph_;
  const Kernels& kernels_;
  const float* parameters_;
  std::vector<PackedMatrices> forward_, backward_;  // by node
};

/// Keeps every activation of a graph over a number of rows, and differentiates through them.
/// Rows can pass in several ranges, as unrolled steps must, and yet the weights' gradients are
/// taken over all of them in one product.
class Tape {
 public:
  static bool supports(const Graph& graph);

  Tape(const TapeWeights& weights, int rows, bool wants_input_gradient);

  /// The input becomes rows `first` and on.
  void forward(int first, const GraphInput& input);
  const float* output(int which, int first = 0) const {
    return value(graph_.outputs[which], first);
  }

  /// The caller sets these for all outputs before `backward`.
  float* output_gradient(int which, int first = 0) {
    return gradient(graph_.outputs[which], first);
  }
  /// Adds the norms' gradients to `parameter_gradients` on its way.
  void backward(int first, int rows, float* parameter_gradients);
  const float* input_gradient(int first = 0) { return gradient(0, first); }
  /// After all rows have gone backward.
  void add_matrix_gradients(float* parameter_gradients);

 private:
  const float* value(int node, ptrdiff_t row) const {
    return values_[node].data() + row * graph_.nodes[node].shape.size();
  }
  float* gradient(int node, ptrdiff_t row) {
    return gradients_[node].data() + row * graph_.nodes[node].shape.size();
  }
  /// The gradient of `node`, zeroed if nothing has been added to it yet.
  float* gradient_sum(int node, int first, int rows);
  void forward_linear(int index, int rows, const float* in, float* out);
  void backward_linear(int index, int first, int rows);
  void backward_simple(int index, int first, int rows, float* parameter_gradients);

  const TapeWeights& weights_;
  const Graph& graph_;
  const Kernels& kernels_;
  int rows_;
  std::vector<bool> wants_gradient_;
  std::vector<bool> has_gradient_;
  std::vector<FloatBuffer> values_, gradients_;
  std::vector<const float*> current_;  // the values of the rows now going forward
  FloatBuffer patches_;
};

}  // namespace muzero
