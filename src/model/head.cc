#include "model/head.h"

#include <algorithm>
#include <tuple>

namespace muzero {
namespace {

std::vector<HeadType>& registered_heads() {
  static std::vector<HeadType> types;
  return types;
}

}  // namespace

HeadGraph::HeadGraph(const std::string& name, WeightLayout& layout, const std::string& input_name,
                     Shape input_shape, const Layers& trunk)
    : GraphBuilder(name, &layout),
      setting_("network." + name),
      trunk_layers_(trunk),
      input_(input(input_name, input_shape)) {}

int HeadGraph::trunk() {
  if (!trunk_) trunk_ = layers(setting_, trunk_layers_, input_);
  return *trunk_;
}

int HeadGraph::add_output(int node) {
  outputs_.push_back(node);
  return static_cast<int>(outputs_.size()) - 1;
}

Graph HeadGraph::finish() {
  return GraphBuilder::finish(outputs_.empty() ? std::vector{input_} : outputs_);
}

bool register_head(HeadType type) {
  std::vector<HeadType>& types = registered_heads();
  types.push_back(std::move(type));
  std::ranges::sort(types, {},
                    [](const HeadType& head) { return std::tie(head.order, head.name); });
  return true;
}

const std::vector<HeadType>& head_types() { return registered_heads(); }

}  // namespace muzero
