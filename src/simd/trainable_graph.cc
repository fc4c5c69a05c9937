#include "simd/trainable_graph.h"

#include "simd/operations.h"

namespace muzero {
namespace {

int gradient_source_of(const Graph& graph, const Node& node) {
  const Node& source = graph.nodes[node.inputs[0]];
  const bool skips_action =
      source.op == Op::with_action && !graph.operands[source.operand].differentiable &&
      TrainableLinear::can_skip_channels(graph, node, graph.input_shape(source).channels);
  return skips_action ? source.inputs[0] : node.inputs[0];
}

}  // namespace

TrainableGraph::TrainableGraph(const Kernels& kernels, const Graph& graph, const float* parameters)
    : graph(graph),
      needs_gradient(graph.nodes.size()),
      last_reader(graph.nodes.size()),
      linear(graph.nodes.size()),
      gradient_source(graph.nodes.size()) {
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    for (const int input : node.inputs) last_reader[input] = i;
    if (node.is_linear()) {
      const int source = gradient_source[i] = gradient_source_of(graph, node);
      const int channels = needs_gradient[source] ? graph.nodes[source].shape.channels : 0;
      linear[i].emplace(kernels, graph, node, channels, parameters);
    }
    if (node.weight != kNoTensor) {
      needs_gradient[i] = true;
      continue;
    }
    const Operation& operation = operation_for(node.op);
    bool needed = node.operand != kNoOperand && graph.operands[node.operand].differentiable;
    for (size_t k = 0; k < std::min(node.inputs.size(), operation.differentiable_inputs); ++k)
      needed = needed || needs_gradient[node.inputs[k]];
    needs_gradient[i] = needed && operation.backward != nullptr;
  }
  for (const int output : graph.outputs) last_reader[output] = graph.nodes.size();
}

}  // namespace muzero
