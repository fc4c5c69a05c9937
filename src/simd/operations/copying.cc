// Operations that only move values: inputs, slices, concatenation and the action's planes.

#include <algorithm>

#include "simd/operations.h"

namespace muzero {
namespace {

/// Copies the node's part of rows that lie `stride` apart.
void copy_part(const NodeRun& run, const float* rows, ptrdiff_t stride, float* out) {
  const ptrdiff_t size = run.node.shape.size();
  for (ptrdiff_t row = 0; row < run.rows; ++row)
    std::copy_n(rows + row * stride + run.node.row_offset, size, out + row * size);
}

void add_to_part(const NodeRun& run, const float* gradient, ptrdiff_t stride, float* sums) {
  const ptrdiff_t size = run.node.shape.size();
  for (ptrdiff_t row = 0; row < run.rows; ++row)
    run.kernels.add_rows(1, size, gradient + row * size, sums + row * stride + run.node.row_offset);
}

void slice_operand(const NodeRun& run, float* out) {
  copy_part(run, run.operand, run.graph.operands[run.node.operand].size, out);
}

void slice_operand_backward(const NodeRun& run, const NodeGradients& gradients) {
  add_to_part(run, gradients.of_output, run.graph.operands[run.node.operand].size,
              gradients.of_operand);
}

void slice(const NodeRun& run, float* out) {
  copy_part(run, run.input(), run.input_shape().size(), out);
}

void slice_backward(const NodeRun& run, const NodeGradients& gradients) {
  add_to_part(run, gradients.of_output, run.input_shape().size(), gradients.of_inputs[0]);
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
const bool kSlice = register_operation(Op::slice, {slice, slice_backward});
const bool kConcat = register_operation(Op::concat, {concatenate, concatenate_backward});
const bool kWithAction =
    register_operation(Op::with_action, {append_action, append_action_backward});

}  // namespace
}  // namespace muzero
