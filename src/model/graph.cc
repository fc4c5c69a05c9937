#include "model/graph.h"

#include "core/text.h"
#include "muzero/error.h"

namespace muzero {

Shape shape_of(const Layer& module) {
  std::vector<int> extents(module.shape.begin(), module.shape.end());
  if (extents.size() == 1) extents.insert(extents.begin(), {1, 1});
  if (extents.size() != 3)
    throw InputError("a module layer's shape must be [size] or [height, width, channels]");
  return {extents[0], extents[1], extents[2]};
}

const char* name_of(Op op) {
  static constexpr std::array kNames{"input",
                                     "with_action",
                                     "dense",
                                     "conv",
                                     "batch_norm",
                                     "layer_norm",
                                     "rescale",
                                     "standardize",
                                     "max_pool",
                                     "avg_pool",
                                     "space_to_depth",
                                     "pixel_mean",
                                     "attention_pool",
                                     "broadcast",
                                     "slice",
                                     "one_hot_numbers",
                                     "attention",
                                     "value_iteration",
                                     "add",
                                     "subtract",
                                     "concat",
                                     "identity",
                                     "constant",
                                     "softmax",
                                     "one_hot_argmax",
                                     "lstm_cell",
                                     "lstm_output",
                                     "module",
                                     "expected_value",
                                     "adaptive_expected_value",
                                     "turn_discount",
                                     "end_discount",
                                     "argmax",
                                     "reset_rows",
                                     "squared_error",
                                     "cross_entropy",
                                     "two_hot_cross_entropy",
                                     "adaptive_cross_entropy",
                                     "cosine_distance",
                                     "truncated_normal_loss",
                                     "saturation_penalty"};
  return kNames.at(static_cast<size_t>(op));
}

std::string Shape::text() const {
  return pixels() == 1 ? fmt::to_string(channels)
                       : fmt::format("{}x{}x{}", height, width, channels);
}

std::string Graph::node_text(int index) const {
  const Node& node = nodes[index];
  std::string text = name_of(node.op);
  if (node.op == Op::conv)
    text += fmt::format(" {}x{} {}->{}", node.kernel, node.kernel, input_shape(node).channels,
                        node.shape.channels);
  if (node.op == Op::dense) text += fmt::format(" {}->{}", fan_in(node), node.shape.channels);
  return fmt::format("{} ({}.{})", text, name, index);
}

bool Graph::reads_observation(const Node& node) const {
  std::vector<bool> is_read(nodes.size());
  for (const int input : node.inputs) is_read[input] = true;
  for (auto i = std::ssize(nodes) - 1; i >= 0; --i) {
    if (!is_read[i] || nodes[i].weight != kNoTensor) continue;
    if (nodes[i].op == Op::input && !operands[nodes[i].operand].differentiable) return true;
    for (const int input : nodes[i].inputs) is_read[input] = true;
  }
  return false;
}

int Graph::fan_in(const Node& node) const {
  const Shape& in = input_shape(node);
  return node.op == Op::dense ? in.size() : node.kernel * node.kernel * in.channels;
}

double Graph::flops(const Node& node) const {
  if (node.op == Op::attention) return 4.0 * node.shape.pixels() * node.shape.size();
  return node.is_linear() ? 2.0 * fan_in(node) * node.shape.size() : 0;
}

double Graph::flops() const {
  double total = 0;
  for (const Node& node : nodes) total += flops(node);
  return total;
}

int64_t Graph::parameters() const {
  int64_t total = 0;
  for (const Node& node : nodes) total += node.parameters;
  return total;
}

int64_t Graph::activations() const {
  int64_t total = 0;
  for (const Node& node : nodes) total += node.shape.size();
  return total;
}

}  // namespace muzero
