// The layer that stands for one of the user's PyTorch modules.

#include "model/graph_builder.h"
#include "model/user_modules.h"

namespace muzero {
namespace {

int build_module(GraphBuilder& graph, const Layer& layer, const std::vector<int>& sources) {
  return graph.module(layer, sources);
}

const bool kModuleLayer = register_layer({"module", {"shape", "tensors"}, build_module});

}  // namespace

std::map<std::string, Layer> module_layers(const NetworkSettings& network) {
  std::map<std::string, Layer> found;
  for (const auto& [function, layers] : {std::pair("representation", &network.representation),
                                         {"dynamics", &network.dynamics},
                                         {"prediction", &network.prediction}}) {
    for (const Layer& layer : *layers) {
      if (layer.type == "module") found[function] = layer;
    }
  }
  return found;
}

}  // namespace muzero
