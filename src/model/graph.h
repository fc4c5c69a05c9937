#pragma once

#include "model/network_settings.h"
#include "model/support.h"

namespace muzero {

/// The most values that a tensor, or one row of a layer, may have.
inline constexpr int64_t kMostValues = int64_t{1} << 28;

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

/// The output shape of a module layer. It throws if the layer's `shape` is not valid.
Shape shape_of(const Layer& module);

/// The operations that both back ends run: see simd/operations.h and muzero/_torch/operations.py.
enum class Op : uint8_t {
  input,        // an operand, or a part of one
  with_action,  // appends the action's channels to every pixel
  dense,
  conv,
  batch_norm,
  layer_norm,
  rescale,
  standardize,  // by each channel's running mean and variance; it passes no gradient
  max_pool,
  avg_pool,
  space_to_depth,
  pixel_mean,       // of each channel
  attention_pool,   // weighs the pixels by softmax(constant × each channel of a second input)
  broadcast,        // repeats a vector at every pixel
  slice,            // some of a row's values, in a new shape
  one_hot_numbers,  // the place of the 1 in each of a table's rows; it passes no gradient
  attention,        // between pixels, whose channels are their queries, keys and values
  value_iteration,  // over the pixels as a grid; see kGridChoices
  add,
  subtract,
  concat,
  identity,
  constant,
  softmax,
  one_hot_argmax,  // its gradient passes straight through
  lstm_cell,       // from the four gates and the earlier cell
  lstm_output,     // from the gates and the new cell
  module,          // one of the user's, which only the PyTorch back end runs

  // Decoding. No gradient flows through these.
  expected_value,           // the number that logits over a support's bins stand for
  adaptive_expected_value,  // the same over an AdaptiveSupport
  turn_discount,            // negates a discount where the first of two logits is the greater
  end_discount,             // multiplies a discount by the first of two logits' probability
  argmax,                   // the place of a row's greatest value
  reset_rows,               // zeroes each row whose last value equals the constant

  // Losses: one number a row, from an output and a target. Only the output gets a gradient.
  squared_error,           // the mean over the row
  cross_entropy,           // of logits, to a distribution
  two_hot_cross_entropy,   // of logits over a support's bins, to a number
  adaptive_cross_entropy,  // the same over an AdaptiveSupport
  cosine_distance,
  truncated_normal_loss,  // see NormalPolicy; the constant is its least scale
  saturation_penalty,  // the constant times the sum of a NormalPolicy's squared means before tanh
};
const char* name_of(Op op);

/// Value iteration has five choices in a cell: to stop, or to step up, down, left or right. It
/// solves several cost maps over the grid at once, and a pixel's channels are ordered by choice and
/// then by map. The input sets each choice's cost. The output has the least total cost from the
/// cell, and then how much each step changes that total.
inline constexpr int kGridChoices = 5;

inline constexpr float kNormEpsilon = 1e-5F;
inline constexpr float kLeastRescaleRange = 1e-5F;
/// A standardised input is clipped to this many standard deviations.
inline constexpr float kStandardizedLimit = 5;
inline constexpr float kBatchNormMomentum = 0.1F;
inline constexpr int64_t kNoTensor = -1;
inline constexpr int kNoOperand = -1;

/// One operation and the activation after it, with every shorthand expanded and default filled.
struct Node {
  Op op = Op::identity;
  std::vector<int> inputs;
  Shape shape;
  Activation activation = Activation::none;
  float slope = 0;  // the activation's slope below zero
  int kernel = 1;   // one_hot_numbers: the columns of the table
  int stride = 1;
  int padding = 0;
  int operand = kNoOperand;  // what an input or with_action node reads
  int row_offset = 0;        // input and slice: where it starts in the row that it reads
  int heads = 1;             // attention
  float constant = 0;
  Support support = {};
  ActionEncoding encoding = {};  // with_action
  int64_t weight = kNoTensor;    // [out][kernel][kernel][in], or a norm's scale
  int64_t bias = kNoTensor;
  int64_t mean = kNoTensor;  // these two are offsets into the running statistics
  int64_t variance = kNoTensor;
  int64_t parameters = 0;

  bool is_linear() const { return op == Op::dense || op == Op::conv; }
};

/// The value at one pixel of an action that is encoded as a single plane. With the board encoding,
/// an action is either a column or a cell, and the same remainder handles both. Actions beyond the
/// cells, such as a pass, give a plane of zeros.
inline float action_plane(ActionEncoding encoding, int actions, int action, int pixel) {
  if (encoding == ActionEncoding::index) return static_cast<float>(action);
  return pixel % actions == action ? 1 : 0;
}

/// An argument that a graph's caller supplies, as rows. A discrete action is a row of one number.
struct Operand {
  int size = 0;
  bool differentiable = true;
};

/// A network as a list of nodes, in the order in which they run.
struct Graph {
  std::string name;
  std::vector<Node> nodes;
  std::vector<int> outputs;
  std::vector<Operand> operands;
  int actions = 0;  // the size of the action, if a node reads one

  const Shape& input_shape(const Node& node, size_t which = 0) const {
    return nodes[node.inputs[which]].shape;
  }
  const Shape& output_shape(size_t which) const { return nodes[outputs[which]].shape; }
  bool is_whole_operand(const Node& node) const {
    return node.op == Op::input && node.shape.size() == operands[node.operand].size;
  }
  /// A node's description, such as "conv 3x3 64->128 (dynamics.2)".
  std::string node_text(int node) const;
  /// Whether any of a node's input is an observation that no weights have been applied to.
  bool reads_observation(const Node& node) const;
  /// How many values each output of a dense or convolution node sums over.
  int fan_in(const Node& node) const;
  /// The floating-point operations for one row: two for each multiply-add of a dense layer, a
  /// direct convolution or attention.
  double flops(const Node& node) const;
  double flops() const;
  int64_t parameters() const;
  /// The values that all nodes put out, for one row.
  int64_t activations() const;
};

}  // namespace muzero
