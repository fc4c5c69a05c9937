// For each head, the mean of an image's pixels, weighted by the softmax of their scores.

#include "core/buffer.h"
#include "simd/operations.h"

namespace muzero {
namespace {

/// The weights of all the rows, by row, head and pixel. They last until this thread's next call.
const float* pixel_weights(const NodeRun& run) {
  thread_local FloatBuffer logit_buffer, weights, log_sums;
  const Shape& scores = run.input_shape(1);
  const int pixels = scores.pixels(), heads = scores.channels;
  const size_t count = static_cast<size_t>(run.rows) * scores.size();
  float* logits = logit_buffer.grow_to(count);
  for (size_t at = 0; at < count; at += scores.size())
    run.kernels.transpose({pixels, heads, run.input(1) + at, heads, logits + at, pixels});
  run.kernels.add_scaled(count, run.node.constant, logits, false, logits);
  run.kernels.softmax(run.rows * heads, pixels, logits, weights.grow_to(count),
                      log_sums.grow_to(static_cast<size_t>(run.rows) * heads));
  return weights.data();
}

void attention_pool(const NodeRun& run, float* out) {
  const Shape& image = run.input_shape();
  const int pixels = image.pixels(), channels = image.channels, heads = run.input_shape(1).channels;
  const float* weights = pixel_weights(run);
  for (ptrdiff_t row = 0; row < run.rows; ++row) {
    run.kernels.gemm({heads, channels, pixels, weights + row * heads * pixels, pixels, 1,
                      run.input() + row * image.size(), channels, run.kernels.panel,
                      out + row * heads * channels, channels});
  }
}

void attention_pool_backward(const NodeRun& run, const NodeGradients& gradients) {
  thread_local FloatBuffer transposed_buffer, gain_buffer;
  const Kernels& kernels = run.kernels;
  const Shape& image = run.input_shape();
  const int pixels = image.pixels(), channels = image.channels, heads = run.input_shape(1).channels;
  const ptrdiff_t scores = run.input_shape(1).size();
  float* transposed = transposed_buffer.grow_to(image.size());
  float* gains = gain_buffer.grow_to(scores);
  const float* weights = pixel_weights(run);
  for (ptrdiff_t row = 0; row < run.rows; ++row, weights += scores) {
    const float* of_means = gradients.of_output + row * heads * channels;
    if (gradients.of_inputs[0] != nullptr) {
      float* sum = gradients.of_inputs[0] + row * image.size();
      const Epilogue adding{.addend = sum, .addend_stride = channels};
      kernels.gemm({pixels, channels, heads, weights, 1, pixels, of_means, channels, kernels.panel,
                    sum, channels, adding});
    }
    kernels.transpose(
        {pixels, channels, run.input() + row * image.size(), channels, transposed, pixels});
    kernels.gemm({heads, pixels, channels, of_means, channels, 1, transposed, pixels, kernels.panel,
                  gains, pixels});
    for (ptrdiff_t at = 0; at < scores; at += pixels)
      backward_through_softmax(pixels, weights + at, run.node.constant, gains + at);
    kernels.transpose(
        {heads, pixels, gains, pixels, gradients.of_inputs[1] + row * scores, heads, true});
  }
}

const bool kAttentionPool =
    register_operation(Op::attention_pool, {attention_pool, attention_pool_backward});

}  // namespace
}  // namespace muzero
