// Layers that read several earlier ones.

#include "model/graph_builder.h"

namespace muzero {
namespace {

int build_add(GraphBuilder& graph, const Layer& layer, const std::vector<int>& sources) {
  return graph.activate(graph.add(sources), layer.activation.value_or(Activation::none), layer);
}

int build_concat(GraphBuilder& graph, const Layer& /*layer*/, const std::vector<int>& sources) {
  return graph.concatenate(sources);
}

const bool kAddLayer = register_layer(
    {.name = "add", .keys = {"activation", "slope"}, .build = build_add, .joins = true});
const bool kConcatLayer = register_layer({.name = "concat", .build = build_concat, .joins = true});

}  // namespace
}  // namespace muzero
