// Activations as layers of their own.

#include "model/graph_builder.h"

namespace muzero {
namespace {

template <Activation kActivation>
int build_activation(GraphBuilder& graph, const Layer& layer, const std::vector<int>& sources) {
  return graph.activate(sources[0], kActivation, layer);
}

const bool kReluLayer = register_layer({"relu", {}, build_activation<Activation::relu>});
const bool kLeakyReluLayer =
    register_layer({"leaky_relu", {"slope"}, build_activation<Activation::leaky_relu>});
const bool kTanhLayer = register_layer({"tanh", {}, build_activation<Activation::tanh>});

}  // namespace
}  // namespace muzero
