// Batch norm, layer norm and min-max rescaling.

#include "model/graph_builder.h"

namespace muzero {
namespace {

template <Op kOp>
int build_norm(GraphBuilder& graph, const Layer& layer, const std::vector<int>& sources) {
  return graph.activate(graph.normalize(kOp, sources[0]),
                        layer.activation.value_or(Activation::none), layer);
}

int build_rescale(GraphBuilder& graph, const Layer& /*layer*/, const std::vector<int>& sources) {
  return graph.append({Op::rescale, sources, graph.shape(sources[0])});
}

const bool kBatchNormLayer =
    register_layer({"batch_norm", {"activation", "slope"}, build_norm<Op::batch_norm>});
const bool kLayerNormLayer =
    register_layer({"layer_norm", {"activation", "slope"}, build_norm<Op::layer_norm>});
const bool kRescaleLayer = register_layer({"rescale", {}, build_rescale});

}  // namespace
}  // namespace muzero
