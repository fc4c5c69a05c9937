// Operations that slide a window over an image.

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

// Of several equal maxima the first gets the whole gradient, as in PyTorch. The node's own output
// cannot be compared with, should an activation have changed it.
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

const bool kMaxPool = register_operation(Op::max_pool, {max_pool, max_pool_backward});
const bool kAvgPool = register_operation(Op::avg_pool, {average_pool, average_pool_backward});
const bool kSpaceToDepth =
    register_operation(Op::space_to_depth, {space_to_depth, space_to_depth_backward});

}  // namespace
}  // namespace muzero
