// A layer: a residual block of dense layers that narrows to `units` in the middle.

#include "model/graph_builder.h"

namespace muzero {
namespace {

int build_bottleneck(GraphBuilder& graph, const Layer& layer, const std::vector<int>& sources) {
  const int input = sources[0];
  const int width = graph.shape(input).size();
  const int narrow = graph.linear(Op::dense, layer, input, layer.units.value_or((width + 3) / 4),
                                  gain_before(Activation::relu));
  const int wide =
      graph.linear(Op::dense, layer, graph.activate(narrow, Activation::relu), width, 1);
  return graph.add({input, wide});
}

const bool kBottleneckLayer = register_layer({"bottleneck", {"units", "norm"}, build_bottleneck});

}  // namespace
}  // namespace muzero
