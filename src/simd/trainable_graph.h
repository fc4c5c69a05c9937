#pragma once

#include <optional>

#include "simd/trainable_linear.h"

namespace muzero {

/// What all threads share of a graph in training: where gradients flow, and its packed weights.
struct TrainableGraph {
  TrainableGraph(const Kernels& kernels, const Graph& graph, const float* parameters);

  const Graph& graph;
  // The rest is by node.
  /// Whether a parameter or a differentiable operand lies at or before the node.
  std::vector<bool> needs_gradient;
  /// The last node that reads it. For an output, that is the number of nodes.
  std::vector<size_t> last_reader;
  std::vector<std::optional<TrainableLinear>> linear;
  /// The node that a linear node's gradient goes to. That is its input, or the latent state behind
  /// an input whose other columns are an action that needs no gradient.
  std::vector<int> gradient_source;
};

}  // namespace muzero
