#pragma once

#include "model/layers.h"

namespace muzero {

/// One row's values lie in this order: height, width, channels. A vector is 1 × 1 × n.
struct Shape {
  int height = 1;
  int width = 1;
  int channels = 0;

  int pixels() const { return height * width; }
  int size() const { return pixels() * channels; }
  std::string text() const;
  bool operator==(const Shape&) const = default;
};

enum class Op : uint8_t {
  input,
  with_action,
  dense,
  conv,
  batch_norm,
  layer_norm,
  rescale,
  max_pool,
  avg_pool,
  space_to_depth,
  add,
  concat,
  identity,
  lstm_cell,   // from the four gates and the earlier cell
  lstm_output  // from the gates and the new cell
};
inline constexpr std::array kOpNames{"input",      "with_action",    "dense",      "conv",
                                     "batch_norm", "layer_norm",     "rescale",    "max_pool",
                                     "avg_pool",   "space_to_depth", "add",        "concat",
                                     "identity",   "lstm_cell",      "lstm_output"};

inline constexpr float kNormEpsilon = 1e-5F;
inline constexpr float kLeastRescaleRange = 1e-5F;
inline constexpr int64_t kNoTensor = -1;

/// One operation and the activation after it, with every shorthand expanded and default filled.
struct Node {
  Op op = Op::identity;
  std::vector<int> inputs;
  Shape shape;
  Activation activation = Activation::none;
  float slope = 0;  // below zero, for relu and leaky_relu
  int kernel = 1;
  int stride = 1;
  int padding = 0;
  int row_offset = 0;            // input: where it starts in the graph's input row
  ActionEncoding encoding = {};  // with_action
  int64_t weight = kNoTensor;    // [out][kernel][kernel][in], or a norm's scale
  int64_t bias = kNoTensor;
  int64_t mean = kNoTensor;  // these two are statistics
  int64_t variance = kNoTensor;
  int64_t parameters = 0;

  bool is_linear() const { return op == Op::dense || op == Op::conv; }
};

/// What the only plane of an action holds at a pixel. On a board, `actions` counts the cells or the
/// columns, and one remainder serves both.
inline float action_plane(ActionEncoding encoding, int actions, int action, int pixel) {
  if (encoding == ActionEncoding::index) return static_cast<float>(action);
  return pixel % actions == action ? 1 : 0;
}

/// Nodes in the order in which they run.
struct Graph {
  std::string name;
  std::vector<Node> nodes;
  std::vector<int> outputs;
  int input_size = 0;
  int actions = 0;  // where a node takes the action

  const Shape& input_shape(const Node& node, size_t which = 0) const {
    return nodes[node.inputs[which]].shape;
  }
  const Shape& output_shape(size_t which) const { return nodes[outputs[which]].shape; }
  /// Such as "conv 3x3 64->128 (dynamics.2)".
  std::string node_text(int node) const;
  /// How many values each output of a dense or convolution node sums over.
  int fan_in(const Node& node) const;
  /// Two for each product of a dense layer or a direct convolution, for one row.
  double flops(const Node& node) const;
  double flops() const;
  int64_t parameters() const;
  /// The values that all nodes put out, for one row.
  int64_t activations() const;
};

}  // namespace muzero
