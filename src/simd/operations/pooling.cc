// Operations that slide a window over an image, or pool all of it.

#include <algorithm>

#include "simd/operations.h"

namespace muzero {
namespace {

/// For each output pixel, calls begin(its offset), and then visit(offset of the input pixel, its
/// number in the window, offset of the output pixel) for each pixel of the window inside the image.
template <class Begin, class Visit>
void slide_window(const NodeRun& run, const Begin& begin, const Visit& visit) {
  const Node& node = run.node;
  const Shape& in = run.input_shape();
  ptrdiff_t to = 0;
  for (ptrdiff_t row = 0; row < run.rows; ++row) {
    for (int pixel = 0; pixel < node.shape.pixels(); ++pixel, to += node.shape.channels) {
      begin(to);
      const int top = pixel / node.shape.width * node.stride - node.padding;
      const int left = pixel % node.shape.width * node.stride - node.padding;
      for (int y = std::max(top, 0); y < std::min(top + node.kernel, in.height); ++y) {
        for (int x = std::max(left, 0); x < std::min(left + node.kernel, in.width); ++x) {
          visit(row * in.size() + (y * in.width + x) * in.channels,
                (y - top) * node.kernel + x - left, to);
        }
      }
    }
  }
}

void do_nothing(ptrdiff_t /*offset*/) {}

void max_pool(const NodeRun& run, float* out) {
  const int channels = run.node.shape.channels;
  const float* in = run.input();
  slide_window(
      run, [&](ptrdiff_t to) { std::fill_n(out + to, channels, -INFINITY); },
      [&](ptrdiff_t from, int /*tap*/, ptrdiff_t to) {
        float* __restrict greatest = out + to;
        for (int c = 0; c < channels; ++c) greatest[c] = std::max(greatest[c], in[from + c]);
      });
}

// Of several equal maxima the first gets the whole gradient, as in PyTorch. The maxima are
// recomputed, because an activation may have changed the node's output.
void max_pool_backward(const NodeRun& run, const NodeGradients& gradients) {
  const int channels = run.node.shape.channels;
  const float* in = run.input();
  std::vector<float> maxima(run.size());
  max_pool(run, maxima.data());
  slide_window(run, do_nothing, [&](ptrdiff_t from, int /*tap*/, ptrdiff_t to) {
    for (int c = 0; c < channels; ++c) {
      if (in[from + c] != maxima[to + c]) continue;
      gradients.of_inputs[0][from + c] += gradients.of_output[to + c];
      maxima[to + c] = NAN;  // equals nothing, so a later maximum is passed over
    }
  });
}

float window_share(const Node& node) { return 1 / static_cast<float>(node.kernel * node.kernel); }

void average_pool(const NodeRun& run, float* out) {
  const int channels = run.node.shape.channels;
  const float share = window_share(run.node);
  const float* in = run.input();
  slide_window(
      run, [&](ptrdiff_t to) { std::fill_n(out + to, channels, 0.0F); },
      [&](ptrdiff_t from, int /*tap*/, ptrdiff_t to) {
        float* __restrict sum = out + to;
        for (int c = 0; c < channels; ++c) sum[c] += share * in[from + c];
      });
}

void average_pool_backward(const NodeRun& run, const NodeGradients& gradients) {
  const int channels = run.node.shape.channels;
  const float share = window_share(run.node);
  slide_window(run, do_nothing, [&](ptrdiff_t from, int /*tap*/, ptrdiff_t to) {
    float* __restrict sum = gradients.of_inputs[0] + from;
    for (int c = 0; c < channels; ++c) sum[c] += share * gradients.of_output[to + c];
  });
}

void space_to_depth(const NodeRun& run, float* out) {
  const int channels = run.input_shape().channels;
  slide_window(run, do_nothing, [&](ptrdiff_t from, int tap, ptrdiff_t to) {
    std::copy_n(run.input() + from, channels, out + to + tap * channels);
  });
}

void space_to_depth_backward(const NodeRun& run, const NodeGradients& gradients) {
  const int channels = run.input_shape().channels;
  slide_window(run, do_nothing, [&](ptrdiff_t from, int tap, ptrdiff_t to) {
    run.kernels.add_rows(1, channels, gradients.of_output + to + tap * channels,
                         gradients.of_inputs[0] + from);
  });
}

/// Adds each image's pixels to one vector.
void add_pixels(const NodeRun& run, Shape image, const float* images, float* sums) {
  for (ptrdiff_t row = 0; row < run.rows; ++row) {
    run.kernels.add_rows(image.pixels(), image.channels, images + row * image.size(),
                         sums + row * image.channels);
  }
}

/// Writes or adds `factor` times each vector to every pixel of one image.
void spread_to_pixels(const NodeRun& run, Shape image, const float* vectors, float factor,
                      bool accumulate, float* images) {
  for (ptrdiff_t row = 0; row < run.rows; ++row) {
    for (int pixel = 0; pixel < image.pixels(); ++pixel, images += image.channels)
      run.kernels.add_scaled(image.channels, factor, vectors + row * image.channels, accumulate,
                             images);
  }
}

float pixel_share(const NodeRun& run) { return 1 / static_cast<float>(run.input_shape().pixels()); }

void pixel_mean(const NodeRun& run, float* out) {
  std::fill_n(out, run.size(), 0.0F);
  add_pixels(run, run.input_shape(), run.input(), out);
  run.kernels.add_scaled(run.size(), pixel_share(run), out, false, out);
}

void pixel_mean_backward(const NodeRun& run, const NodeGradients& gradients) {
  spread_to_pixels(run, run.input_shape(), gradients.of_output, pixel_share(run), true,
                   gradients.of_inputs[0]);
}

void broadcast(const NodeRun& run, float* out) {
  spread_to_pixels(run, run.node.shape, run.input(), 1, false, out);
}

void broadcast_backward(const NodeRun& run, const NodeGradients& gradients) {
  add_pixels(run, run.node.shape, gradients.of_output, gradients.of_inputs[0]);
}

const bool kPixelMean = register_operation(Op::pixel_mean, {pixel_mean, pixel_mean_backward});
const bool kBroadcast = register_operation(Op::broadcast, {broadcast, broadcast_backward});
const bool kMaxPool = register_operation(Op::max_pool, {max_pool, max_pool_backward});
const bool kAvgPool = register_operation(Op::avg_pool, {average_pool, average_pool_backward});
const bool kSpaceToDepth =
    register_operation(Op::space_to_depth, {space_to_depth, space_to_depth_backward});

}  // namespace
}  // namespace muzero
