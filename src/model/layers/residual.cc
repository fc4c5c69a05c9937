// A residual block: two layers, 3 × 3 on an image and dense on a vector, added to their input.

#include "model/graph_builder.h"

namespace muzero {
namespace {

int build_residual(GraphBuilder& graph, const Layer& layer, const std::vector<int>& sources) {
  // A branch without a norm starts small, so that a deep tower keeps its scale.
  constexpr float kBranchGain = 0.3F;
  const int source = sources[0];
  const Shape in = graph.shape(source);
  const Op op = in.pixels() > 1 ? Op::conv : Op::dense;
  const Activation activation = layer.activation.value_or(Activation::relu);
  const int inner =
      graph.linear(op, layer, source, layer.units.value_or(in.channels), gain_before(activation));
  const int branch =
      graph.linear(op, layer, graph.activate(inner, activation, layer), in.channels, kBranchGain);
  return graph.activate(graph.add({source, branch}), activation, layer);
}

const bool kResidualLayer = register_layer(
    {"residual", {"units", "norm", "bias", "repeat", "activation", "slope"}, build_residual});

}  // namespace
}  // namespace muzero
