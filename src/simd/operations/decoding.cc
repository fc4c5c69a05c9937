// Operations that turn heads' outputs into what the search reads, and one-hot inputs into numbers.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/buffer.h"
#include "simd/operations.h"

namespace muzero {
namespace {

void expected_value(const NodeRun& run, float* out) {
  const int bins = run.node.support.bins;
  thread_local FloatBuffer buffer;
  float* places = buffer.grow_to(bins);
  for (int bin = 0; bin < bins; ++bin) places[bin] = static_cast<float>(2 * bin + 1 - bins) / 2;
  run.kernels.softmax_mean(run.rows, bins, run.input(), places, out);
  run.node.support.decode({out, run.size()});
}

void turn_discount(const NodeRun& run, float* out) {
  const float* discounts = run.input(0);
  const float* logits = run.input(1);
  for (int row = 0; row < run.rows; ++row, logits += 2)
    out[row] = logits[0] > logits[1] ? -discounts[row] : discounts[row];
}

void end_discount(const NodeRun& run, float* out) {
  const float* discounts = run.input(0);
  const float* logits = run.input(1);
  for (int row = 0; row < run.rows; ++row, logits += 2)
    out[row] = discounts[row] / (1 + std::exp(logits[1] - logits[0]));
}

void argmax(const NodeRun& run, float* out) {
  const size_t width = run.input_shape().size();
  const float* in = run.input();
  for (int row = 0; row < run.rows; ++row, in += width)
    out[row] = static_cast<float>(std::max_element(in, in + width) - in);
}

void one_hot_numbers(const NodeRun& run, float* out) {
  const int columns = run.node.kernel;
  thread_local FloatBuffer buffer;
  float* places = buffer.grow_to(columns + FloatBuffer::kSlack);
  std::iota(places, places + columns, 0.0F);
  std::fill_n(places + columns, FloatBuffer::kSlack, 0.0F);
  run.kernels.dot_products({static_cast<int>(run.size()), 1, columns, run.input(), columns, 1,
                            places, 1, columns, out, 1});
}

void reset_rows(const NodeRun& run, float* out) {
  const size_t width = run.node.shape.size();
  const float* in = run.input();
  for (int row = 0; row < run.rows; ++row, in += width, out += width) {
    if (in[width - 1] == run.node.constant) {
      std::fill_n(out, width, 0.0F);
    } else {
      std::copy_n(in, width, out);
    }
  }
}

const bool kExpectedValue = register_operation(Op::expected_value, {expected_value});
const bool kTurnDiscount = register_operation(Op::turn_discount, {turn_discount});
const bool kEndDiscount = register_operation(Op::end_discount, {end_discount});
const bool kOneHotNumbers = register_operation(Op::one_hot_numbers, {one_hot_numbers});
const bool kArgmax = register_operation(Op::argmax, {argmax});
const bool kResetRows = register_operation(Op::reset_rows, {reset_rows});

}  // namespace
}  // namespace muzero
