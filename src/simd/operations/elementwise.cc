// Arithmetic on each value by itself, and the softmax and argmax of a row.

#include <algorithm>
#include <functional>
#include <numeric>

#include "simd/operations.h"

namespace muzero {
namespace {

template <class Combine>
void combine_inputs(const NodeRun& run, float* out) {
  std::transform(run.input(0), run.input(0) + run.size(), run.input(1), out, Combine());
}

void pass_gradient_on(const NodeRun& run, const NodeGradients& gradients) {
  for (float* sum : gradients.of_inputs) {
    if (sum != nullptr) run.kernels.add_rows(1, run.size(), gradients.of_output, sum);
  }
}

void subtract_backward(const NodeRun& run, const NodeGradients& gradients) {
  if (float* sum = gradients.of_inputs[0]; sum != nullptr)
    run.kernels.add_rows(1, run.size(), gradients.of_output, sum);
  if (float* sum = gradients.of_inputs[1]; sum != nullptr)
    std::transform(sum, sum + run.size(), gradients.of_output, sum, std::minus());
}

void copy_input(const NodeRun& run, float* out) { std::copy_n(run.input(), run.size(), out); }

void fill_constant(const NodeRun& run, float* out) {
  std::fill_n(out, run.size(), run.node.constant);
}

void softmax_rows(const NodeRun& run, float* out) {
  std::vector<float> log_sums(run.rows);
  run.kernels.softmax(run.rows, run.node.shape.size(), run.input(), out, log_sums.data());
}

void softmax_backward(const NodeRun& run, const NodeGradients& gradients) {
  const size_t width = run.node.shape.size();
  for (size_t first = 0; first < run.size(); first += width) {
    const float* shares = gradients.output + first;
    const float* of_shares = gradients.of_output + first;
    const float mean = std::inner_product(shares, shares + width, of_shares, 0.0F);
    for (size_t i = 0; i < width; ++i)
      gradients.of_inputs[0][first + i] += shares[i] * (of_shares[i] - mean);
  }
}

void one_hot_argmax(const NodeRun& run, float* out) {
  const size_t width = run.node.shape.size();
  const float* in = run.input();
  std::fill_n(out, run.size(), 0.0F);
  for (size_t first = 0; first < run.size(); first += width)
    out[std::max_element(in + first, in + first + width) - in] = 1;
}

const bool kAdd = register_operation(Op::add, {combine_inputs<std::plus<>>, pass_gradient_on});
const bool kSubtract =
    register_operation(Op::subtract, {combine_inputs<std::minus<>>, subtract_backward});
const bool kIdentity = register_operation(Op::identity, {copy_input, pass_gradient_on});
const bool kConstant = register_operation(Op::constant, {fill_constant});
const bool kSoftmax = register_operation(Op::softmax, {softmax_rows, softmax_backward});
const bool kOneHotArgmax =
    register_operation(Op::one_hot_argmax, {one_hot_argmax, pass_gradient_on});

}  // namespace
}  // namespace muzero
