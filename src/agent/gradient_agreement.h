#pragma once

#include "agent/agreement.h"
#include "model/learner.h"

namespace muzero {

inline constexpr double kGradientTolerance = 1e-3;

/// A batch of random observations, actions and targets. Some targets lie beyond the supports, and
/// some loss weights are zero.
Batch random_batch(const ModelSpec& spec, int rows, int moves, uint64_t seed,
                   std::span<uint8_t> frame_memory = {});

/// Finds the tensor whose gradients differ most. Each error is relative to at least `least_share`
/// of the largest gradient, since some gradients, such as that of a bias before a batch norm, are
/// only rounding error.
Disagreement compare_gradients(const WeightLayout& layout, std::span<const float> tested,
                               std::span<const float> reference, double least_share = 1e-3);

/// Compares learners' gradients with those of a reference learner, on random batches.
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
  /// The L2 norm of the gradient's error, relative to the gradient's norm. Unlike the worst error,
  /// it is hardly affected when low precision moves a few activations across a ReLU's kink.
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
