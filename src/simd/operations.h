#pragma once

#include <numeric>

#include "model/graph.h"
#include "simd/kernels.h"

namespace muzero {

/// One node of a graph, and the rows that it is run on.
struct NodeRun {
  const Kernels& kernels;
  const Graph& graph;
  const Node& node;
  int rows;
  const float* const* values;  // of the graph's earlier nodes, by node
  const float* operand;        // the one that the node reads, if any
  /// A norm's parameters. In inference, batch norm's running statistics are folded into them.
  const float* scale = nullptr;
  const float* shift = nullptr;
  /// Room for what an operation saves for its backward pass: as many floats as its first input
  /// has. It is null in inference.
  float* saved = nullptr;

  /// The model's running statistics, as Weights lays them out.
  const float* statistics = nullptr;

  const float* input(size_t which = 0) const { return values[node.inputs[which]]; }
  const Shape& input_shape(size_t which = 0) const { return graph.input_shape(node, which); }
  /// The floats of all the rows of the output.
  size_t size() const { return static_cast<size_t>(rows) * node.shape.size(); }
};

/// What a node's backward pass reads, and the sums that it adds to. A sum is null if nothing
/// needs it.
struct NodeGradients {
  const float* output;     // the node's value
  const float* of_output;  // its gradient, taken back through the node's activation
  std::vector<float*> of_inputs;
  float* of_operand;
  float* of_scale;
  float* of_shift;
};

/// How the SIMD back end runs an operation that multiplies no matrix.
struct Operation {
  /// Runs `forward`, and the node's activation.
  void run(const NodeRun& node_run, float* out) const {
    forward(node_run, out);
    const Node& node = node_run.node;
    if (node.activation != Activation::none && !activates)
      node_run.kernels.activate(node.activation, node.slope, node_run.size(), out);
  }

  void (*forward)(const NodeRun& run, float* out);
  /// Null if no gradient flows through the operation.
  void (*backward)(const NodeRun& run, const NodeGradients& gradients) = nullptr;
  /// How many of its inputs, from the first, get a gradient.
  size_t differentiable_inputs = SIZE_MAX;
  bool saves_for_backward = false;
  /// Whether `forward` applies the node's activation itself.
  bool activates = false;
};

/// The backward pass of a loss whose forward pass has saved each row's gradient.
void add_saved_gradient(const NodeRun& run, const NodeGradients& gradients);

/// Turns the gradient of a softmax's weights into that of its logits, times `factor`.
inline void backward_through_softmax(int size, const float* weights, float factor,
                                     float* __restrict gradients) {
  const float mean = std::transform_reduce(weights, weights + size, gradients, 0.0F);
  for (int i = 0; i < size; ++i) gradients[i] = factor * weights[i] * (gradients[i] - mean);
}

/// Each file in operations/ calls this as it is loaded. It always returns true.
bool register_operation(Op op, Operation operation);
const Operation& operation_for(Op op);

}  // namespace muzero
