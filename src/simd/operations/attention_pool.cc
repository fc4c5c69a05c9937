// The mean of an image's pixels, weighted by the softmax of their scores.

#include <numeric>

#include "simd/operations.h"

namespace muzero {
namespace {

/// The weight of each pixel of all the rows. They last until this thread's next call.
const float* pixel_weights(const NodeRun& run) {
  thread_local FloatBuffer logits, weights, log_sums;
  const int pixels = run.input_shape().pixels();
  const size_t count = static_cast<size_t>(run.rows) * pixels;
  run.kernels.add_scaled(count, run.node.constant, run.input(1), false, logits.grow_to(count));
  run.kernels.softmax(run.rows, pixels, logits.data(), weights.grow_to(count),
                      log_sums.grow_to(run.rows));
  return weights.data();
}

void attention_pool(const NodeRun& run, float* out) {
  const Shape& image = run.input_shape();
  const float* weight = pixel_weights(run);
  const float* values = run.input();
  std::fill_n(out, run.size(), 0.0F);
  for (int row = 0; row < run.rows; ++row, out += image.channels) {
    for (int pixel = 0; pixel < image.pixels(); ++pixel, values += image.channels)
      run.kernels.add_scaled(image.channels, *weight++, values, true, out);
  }
}

void attention_pool_backward(const NodeRun& run, const NodeGradients& gradients) {
  const ptrdiff_t pixels = run.input_shape().pixels(), channels = run.input_shape().channels;
  const float* weights = pixel_weights(run);
  for (ptrdiff_t row = 0; row < run.rows; ++row) {
    const float* of_mean = gradients.of_output + row * channels;
    const auto gain_from = [&](const float* values) {
      return std::transform_reduce(of_mean, of_mean + channels, values, 0.0F);
    };
    const float mean_gain = gain_from(gradients.output + row * channels);
    for (ptrdiff_t pixel = row * pixels; pixel < (row + 1) * pixels; ++pixel) {
      if (float* of_values = gradients.of_inputs[0])
        run.kernels.add_scaled(channels, weights[pixel], of_mean, true,
                               of_values + pixel * channels);
      gradients.of_inputs[1][pixel] += run.node.constant * weights[pixel] *
                                       (gain_from(run.input() + pixel * channels) - mean_gain);
    }
  }
}

const bool kAttentionPool =
    register_operation(Op::attention_pool, {attention_pool, attention_pool_backward});

}  // namespace
}  // namespace muzero
