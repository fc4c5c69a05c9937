// Multi-head self-attention between the pixels of an image. A pixel's input channels are its
// queries, its keys and its values, each with one head after another.

#include <cmath>

#include "simd/matrix.h"
#include "simd/operations.h"

namespace muzero {
namespace {

using ConstRows = Rows<const float>;

/// Computes one head of one row at a time, in this thread's scratch memory.
class AttentionHeads {
 public:
  explicit AttentionHeads(const NodeRun& run)
      : kernels_(run.kernels),
        pixels_(run.node.shape.pixels()),
        channels_(run.node.shape.channels),
        size_(run.node.shape.channels / run.node.heads),
        scale_(1 / std::sqrt(static_cast<float>(size_))) {
    thread_local std::array<FloatBuffer, 4> scratch;
    const size_t square = static_cast<size_t>(pixels_) * pixels_;
    transposed_ = scratch[0].grow_to(static_cast<size_t>(size_) * pixels_);
    scores_ = scratch[1].grow_to(square);
    weights_ = scratch[2].grow_to(square);
    log_sums_ = scratch[3].grow_to(pixels_);
  }

  /// Calls visit(offset of a head's queries in the input, offset of its output) for all the rows.
  template <class Visit>
  void for_each(int rows, const Visit& visit) const {
    for (ptrdiff_t row = 0; row < rows; ++row) {
      const ptrdiff_t first = row * pixels_ * channels_;
      for (ptrdiff_t head = 0; head < channels_; head += size_)
        visit(3 * first + head, first + head);
    }
  }

  void forward(const float* queries, float* out) {
    find_weights(queries);
    mix(weights_, false, {queries + 2 * channels_, 3 * channels_}, {out, channels_}, false);
  }

  // The attention weights are recomputed, which costs less than storing them.
  void backward(const float* queries, const float* of_output, float* of_queries) {
    const ptrdiff_t stride = 3 * channels_;
    find_weights(queries);
    mix(weights_, true, {of_output, channels_}, {of_queries + 2 * channels_, stride}, true);
    compare({of_output, channels_}, {queries + 2 * channels_, stride}, 1);
    for (ptrdiff_t first = 0; first < ptrdiff_t{pixels_} * pixels_; first += pixels_)
      backward_through_softmax(pixels_, weights_ + first, scale_, scores_ + first);
    mix(scores_, false, {queries + channels_, stride}, {of_queries, stride}, true);
    mix(scores_, true, {queries, stride}, {of_queries + channels_, stride}, true);
  }

 private:
  void find_weights(const float* queries) {
    compare({queries, 3 * channels_}, {queries + channels_, 3 * channels_}, scale_);
    kernels_.softmax(pixels_, pixels_, scores_, weights_, log_sums_);
  }

  /// Sets the scores to `factor` times the dot product of each row of `a` with each row of `b`.
  void compare(ConstRows a, ConstRows b, float factor) {
    kernels_.transpose({pixels_, size_, b.first, b.stride, transposed_, pixels_});
    kernels_.gemm({pixels_, pixels_, size_, a.first, a.stride, 1, transposed_, pixels_,
                   kernels_.panel, scores_, pixels_});
    if (factor == 1) return;
    kernels_.add_scaled(static_cast<size_t>(pixels_) * pixels_, factor, scores_, false, scores_);
  }

  /// Writes or adds the product of a square matrix, or of its transpose, with `in`.
  void mix(const float* square, bool transposed, ConstRows in, Rows<float> out,
           bool accumulate) const {
    kernels_.gemm({pixels_,
                   size_,
                   pixels_,
                   square,
                   transposed ? 1 : pixels_,
                   transposed ? pixels_ : 1,
                   in.first,
                   in.stride,
                   kernels_.panel,
                   out.first,
                   out.stride,
                   {.addend = accumulate ? out.first : nullptr, .addend_stride = out.stride}});
  }

  const Kernels& kernels_;
  int pixels_;
  ptrdiff_t channels_;
  int size_;  // of a head
  float scale_;
  float *transposed_, *scores_, *weights_, *log_sums_;
};

void attention(const NodeRun& run, float* out) {
  AttentionHeads heads(run);
  heads.for_each(
      run.rows, [&](ptrdiff_t from, ptrdiff_t to) { heads.forward(run.input() + from, out + to); });
}

void attention_backward(const NodeRun& run, const NodeGradients& gradients) {
  AttentionHeads heads(run);
  heads.for_each(run.rows, [&](ptrdiff_t from, ptrdiff_t to) {
    heads.backward(run.input() + from, gradients.of_output + to, gradients.of_inputs[0] + from);
  });
}

const bool kAttention = register_operation(Op::attention, {attention, attention_backward});

}  // namespace
}  // namespace muzero
