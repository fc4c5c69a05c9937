#pragma once

#include "agent/agreement.h"
#include "model/learner.h"

namespace muzero {

inline constexpr double kGradientTolerance = 1e-3;

/// Random observations, actions and targets, with some targets beyond the supports and some weights
/// zero.
Batch random_batch(const ModelSpec& spec, int rows, int moves, uint64_t seed,
                   std::span<uint8_t> frame_memory = {});

/// The tensor whose gradients differ most. That of a bias before a batch norm is little but
/// rounding error, so each tensor counts as at least `least_share` of the largest gradient.
Disagreement compare_gradients(const WeightLayout& layout, std::span<const float> tested,
                               std::span<const float> reference, double least_share = 1e-3);

/// Holds learners against one reference, on random batches.
class GradientCheck {
 public:
  /// An optimiser that leaves the gradients as they are.
  static constexpr OptimizerSettings kOptimizer{.weight_decay = 0, .clip_norm = 0};

  /// The learners take batches of `rows` rows and `moves` moves.
  GradientCheck(const ModelSpec& spec, int rows, int moves, Learner& reference)
      : spec_(spec), rows_(rows), moves_(moves), reference_(reference) {}

  /// Now and then, rounding puts one of a million activations on the other side of a ReLU's kink,
  /// and the gradients then differ with no fault. So this tries a few sets of random weights, and
  /// returns the best. A wrong gradient differs on all of them.
  ///
  /// A learner with an UpdateQueue is tested through that, as training uses it.
  Disagreement compare(Learner& tested, double tolerance);
  /// The length of the whole gradient's error, as a share of the gradient's. Unlike the worst
  /// value, this says little of the few activations that low precision moves across a kink.
  double overall_error(Learner& tested);

 private:
  /// `queue` is the learner's, or null.
  std::vector<float> gradients_of(Learner& learner, UpdateQueue* queue, uint64_t seed) const;

  const ModelSpec& spec_;
  int rows_, moves_;
  Learner& reference_;
  std::vector<std::vector<float>> expected_;  // by seed
};

}  // namespace muzero
