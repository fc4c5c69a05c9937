#include "model/layers.h"

#include <stdexcept>

namespace muzero {
namespace {

std::map<std::string, LayerType>& registered_layers() {
  static std::map<std::string, LayerType> types;
  return types;
}

}  // namespace

bool register_layer(LayerType type) {
  const std::string name = type.name;
  if (!registered_layers().emplace(name, std::move(type)).second)
    throw std::logic_error("two layers are named " + name);
  return true;
}

const std::map<std::string, LayerType>& layer_types() { return registered_layers(); }

}  // namespace muzero
