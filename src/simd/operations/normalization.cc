// Layer norm, min-max rescaling, standardised inputs, and batch norm in inference. For batch norm
// in training, which needs the rows of all threads, see simd/batch_norm.h.

#include <algorithm>
#include <cmath>

#include "core/buffer.h"
#include "simd/operations.h"

namespace muzero {
namespace {

NormRows norm_rows(const NodeRun& run) {
  return {run.rows, run.node.shape.size(), run.node.shape.channels, run.scale, run.shift};
}

void scale_and_shift(const NodeRun& run, float* out) {
  const int channels = run.node.shape.channels;
  const float* in = run.input();
  for (size_t at = 0; at < run.size(); at += channels) {
    for (int c = 0; c < channels; ++c) out[at + c] = in[at + c] * run.scale[c] + run.shift[c];
  }
}

void layer_norm(const NodeRun& run, float* out) {
  const Node& node = run.node;
  run.kernels.layer_norm(norm_rows(run), slope_of(node.activation, node.slope), run.input(), out);
  if (node.activation == Activation::tanh)
    run.kernels.activate(Activation::tanh, 0, run.size(), out);
}

void layer_norm_backward(const NodeRun& run, const NodeGradients& gradients) {
  run.kernels.layer_norm_gradient(norm_rows(run), run.input(), gradients.of_output,
                                  gradients.of_inputs[0], gradients.of_scale, gradients.of_shift);
}

void rescale(const NodeRun& run, float* out) {
  run.kernels.rescale(run.rows, run.node.shape.size(), run.input(), out);
}

void rescale_backward(const NodeRun& run, const NodeGradients& gradients) {
  const size_t width = run.node.shape.size();
  const float* in = run.input();
  float* of_input = gradients.of_inputs[0];
  for (size_t first = 0; first < run.size(); first += width) {
    const auto [low, high] = std::minmax_element(in + first, in + first + width);
    const float range = std::max(*high - *low, kLeastRescaleRange);
    float sum = 0;
    float weighted_sum = 0;
    for (size_t i = first; i < first + width; ++i) {
      const float share = gradients.of_output[i] / range;
      of_input[i] += share;
      sum += share;
      weighted_sum += share * gradients.output[i];
    }
    // The least and the greatest value also move every output, unless the range was clamped.
    if (range == kLeastRescaleRange) weighted_sum = 0;
    of_input[low - in] += weighted_sum - sum;
    of_input[high - in] -= weighted_sum;
  }
}

// An image has too few channels to fill vectors, so the statistics are repeated for a whole line.
void standardize(const NodeRun& run, float* __restrict out) {
  const Shape& shape = run.node.shape;
  const int line = shape.width * shape.channels;
  thread_local FloatBuffer mean_buffer, scale_buffer;
  float* means = mean_buffer.grow_to(line);
  float* scales = scale_buffer.grow_to(line);
  for (int c = 0; c < shape.channels; ++c) {
    means[c] = run.statistics[run.node.mean + c];
    scales[c] = 1 / std::sqrt(run.statistics[run.node.variance + c]);
  }
  for (int i = shape.channels; i < line; ++i) {
    means[i] = means[i - shape.channels];
    scales[i] = scales[i - shape.channels];
  }
  const float* in = run.input();
  for (size_t at = 0; at < run.size(); at += line) {
    for (int i = 0; i < line; ++i) {
      const float scaled = (in[at + i] - means[i]) * scales[i];
      out[at + i] = std::min(std::max(scaled, -kStandardizedLimit), kStandardizedLimit);
    }
  }
}

const bool kStandardize = register_operation(Op::standardize, {standardize});
const bool kBatchNorm = register_operation(Op::batch_norm, {scale_and_shift});
const bool kLayerNorm = register_operation(
    Op::layer_norm, {.forward = layer_norm, .backward = layer_norm_backward, .activates = true});
const bool kRescale = register_operation(Op::rescale, {rescale, rescale_backward});

}  // namespace
}  // namespace muzero
