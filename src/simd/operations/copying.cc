// Operations that only move values: inputs, concatenation and the action's planes.

#include <algorithm>

#include "simd/operations.h"

namespace muzero {
namespace {

void slice_operand(const NodeRun& run, float* out) {
  const ptrdiff_t size = run.node.shape.size();
  const ptrdiff_t stride = run.graph.operands[run.node.operand].size;
  for (ptrdiff_t row = 0; row < run.rows; ++row)
    std::copy_n(run.operand + row * stride + run.node.row_offset, size, out + row * size);
}

void slice_operand_backward(const NodeRun& run, const NodeGradients& gradients) {
  const ptrdiff_t size = run.node.shape.size();
  const ptrdiff_t stride = run.graph.operands[run.node.operand].size;
  for (ptrdiff_t row = 0; row < run.rows; ++row) {
    run.kernels.add_rows(1, size, gradients.of_output + row * size,
                         gradients.of_operand + row * stride + run.node.row_offset);
  }
}

/// Calls visit(offset in the joined rows, offset in the part's rows, floats) for each pixel of
/// one input.
template <class Visit>
void for_each_piece(const NodeRun& run, size_t part, const Visit& visit) {
  const int pixels = run.node.shape.pixels();
  ptrdiff_t offset = 0;
  for (size_t i = 0; i < part; ++i) offset += run.input_shape(i).size() / pixels;
  const int length = run.input_shape(part).size() / pixels;
  for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(run.rows) * pixels; ++i)
    visit(i * run.node.shape.channels + offset, i * length, length);
}

void concatenate(const NodeRun& run, float* out) {
  for (size_t part = 0; part < run.node.inputs.size(); ++part) {
    const float* in = run.input(part);
    for_each_piece(run, part, [&](ptrdiff_t joined, ptrdiff_t own, int length) {
      std::copy_n(in + own, length, out + joined);
    });
  }
}

void concatenate_backward(const NodeRun& run, const NodeGradients& gradients) {
  for (size_t part = 0; part < run.node.inputs.size(); ++part) {
    float* sum = gradients.of_inputs[part];
    if (sum == nullptr) continue;
    for_each_piece(run, part, [&](ptrdiff_t joined, ptrdiff_t own, int length) {
      run.kernels.add_rows(1, length, gradients.of_output + joined, sum + own);
    });
  }
}

void append_action(const NodeRun& run, float* out) {
  concatenate(run, out);
  const Node& node = run.node;
  const ptrdiff_t planes = node.shape.channels - run.input_shape().channels;
  float* channels = out + run.input_shape().channels;
  for (ptrdiff_t row = 0; row < run.rows; ++row) {
    for (int pixel = 0; pixel < node.shape.pixels(); ++pixel, channels += node.shape.channels) {
      if (node.encoding == ActionEncoding::vector) {
        std::copy_n(run.operand + row * planes, planes, channels);
        continue;
      }
      const auto action = static_cast<int>(run.operand[row]);
      if (node.encoding == ActionEncoding::one_hot) {
        std::fill_n(channels, planes, 0.0F);
        channels[action] = 1;
      } else {
        *channels = action_plane(node.encoding, run.graph.actions, action, pixel);
      }
    }
  }
}

void append_action_backward(const NodeRun& run, const NodeGradients& gradients) {
  concatenate_backward(run, gradients);
  if (gradients.of_operand == nullptr) return;
  const Shape& shape = run.node.shape;
  const ptrdiff_t planes = shape.channels - run.input_shape().channels;
  const float* channels = gradients.of_output + run.input_shape().channels;
  for (ptrdiff_t row = 0; row < run.rows; ++row) {
    for (int pixel = 0; pixel < shape.pixels(); ++pixel, channels += shape.channels)
      run.kernels.add_rows(1, planes, channels, gradients.of_operand + row * planes);
  }
}

const bool kInput = register_operation(Op::input, {slice_operand, slice_operand_backward});
const bool kConcat = register_operation(Op::concat, {concatenate, concatenate_backward});
const bool kWithAction =
    register_operation(Op::with_action, {append_action, append_action_backward});

}  // namespace
}  // namespace muzero
