#include "model/layers.h"

namespace muzero {
namespace {

std::map<std::string, LayerType>& registered_layers() {
  static std::map<std::string, LayerType> types;
  return types;
}

}  // namespace

bool register_layer(LayerType type) {
  const std::string name = type.name;
  registered_layers()[name] = std::move(type);
  return true;
}

const std::map<std::string, LayerType>& layer_types() { return registered_layers(); }

}  // namespace muzero
