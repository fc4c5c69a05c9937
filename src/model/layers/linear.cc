// Dense and convolution layers.

#include "model/graph_builder.h"

namespace muzero {
namespace {

template <Op kOp>
int build_linear(GraphBuilder& graph, const Layer& layer, const std::vector<int>& sources) {
  if (!layer.units) graph.fail("'units' is missing");
  const Activation activation = layer.activation.value_or(Activation::none);
  const int product = graph.linear(kOp, layer, sources[0], *layer.units, gain_before(activation));
  return graph.activate(product, activation, layer);
}

const bool kDenseLayer = register_layer(
    {"dense", {"units", "norm", "bias", "repeat", "activation", "slope"}, build_linear<Op::dense>});
const bool kConvLayer = register_layer(
    {"conv",
     {"kernel", "stride", "padding", "units", "norm", "bias", "repeat", "activation", "slope"},
     build_linear<Op::conv>});

}  // namespace
}  // namespace muzero
