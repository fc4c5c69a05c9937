// Decoding and the loss for a head whose bins follow its targets.

#include "model/adaptive_support.h"

#include "core/buffer.h"
#include "simd/operations.h"

namespace muzero {
namespace {

AdaptiveSupport support_of(const NodeRun& run) {
  const Support& support = run.node.support;
  return {support.bins, TargetStatistics::read(run.statistics + support.statistics)};
}

void adaptive_expected_value(const NodeRun& run, float* out) {
  const AdaptiveSupport support = support_of(run);
  const int bins = run.node.support.bins;
  thread_local FloatBuffer buffer;
  float* offsets = buffer.grow_to(bins);
  support.write_offsets(offsets);
  run.kernels.softmax_mean(run.rows, bins, run.input(), offsets, out);
  for (int row = 0; row < run.rows; ++row) out[row] += support.centre();
}

// The forward pass also computes the gradient, and saves it for the backward pass.
void adaptive_cross_entropy(const NodeRun& run, float* out) {
  constexpr float kSide = AdaptiveSupport::kSmoothing;
  const float* logits = run.input();
  const AdaptiveSupport support = support_of(run);
  const ptrdiff_t bins = run.node.support.bins;
  run.kernels.softmax(run.rows, run.node.support.bins, run.input(), run.saved, out);
  for (ptrdiff_t row = 0; row < run.rows; ++row) {
    const auto [lower, upper_share] = support.encode(run.input(1)[row]);
    const auto add_target_bin = [&](int bin, float share) {
      ptrdiff_t at = row * bins + bin - 1;
      for (const float part : {kSide, 1 - 2 * kSide, kSide}) {
        out[row] -= share * part * logits[at];
        run.saved[at++] -= share * part;
      }
    };
    add_target_bin(lower, 1 - upper_share);
    add_target_bin(lower + 1, upper_share);
  }
}

const bool kAdaptiveExpectedValue =
    register_operation(Op::adaptive_expected_value, {adaptive_expected_value});
const bool kAdaptiveCrossEntropy =
    register_operation(Op::adaptive_cross_entropy, {.forward = adaptive_cross_entropy,
                                                    .backward = add_saved_gradient,
                                                    .differentiable_inputs = 1,
                                                    .saves_for_backward = true});

}  // namespace
}  // namespace muzero
