// Layers that shrink an image.

#include "model/graph_builder.h"

namespace muzero {
namespace {

template <Op kOp>
int build_window(GraphBuilder& graph, const Layer& layer, const std::vector<int>& sources) {
  return graph.window(kOp, layer, sources[0]);
}

int build_global_pool(GraphBuilder& graph, const Layer& /*layer*/,
                      const std::vector<int>& sources) {
  return graph.pixel_mean(sources[0]);
}

const bool kMaxPoolLayer =
    register_layer({"max_pool", {"stride", "padding", "kernel"}, build_window<Op::max_pool>});
const bool kAvgPoolLayer =
    register_layer({"avg_pool", {"stride", "padding", "kernel"}, build_window<Op::avg_pool>});
const bool kGlobalPoolLayer = register_layer({"global_pool", {}, build_global_pool});
const bool kSpaceToDepthLayer =
    register_layer({"space_to_depth", {"kernel"}, build_window<Op::space_to_depth>});

}  // namespace
}  // namespace muzero
