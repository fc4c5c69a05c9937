#pragma once

#include "learn/learner_replica.h"

namespace muzero {

/// A running average of the learner's weights. It removes the noise of the last updates as a
/// falling learning rate would, but needs no knowledge of when the run will stop.
class WeightAverage {
 public:
  /// The average spans about that share of the updates so far. With 0 it stays empty.
  explicit WeightAverage(double share) : share_(share) {}

  /// Takes in the updates that the learner has made since it had made `updates_before`.
  void add(const LearnerReplica& learner, int64_t updates_before);
  void restore(Weights stored, const WeightLayout& layout);

  bool empty() const { return average_.parameters.empty(); }
  const Weights& weights() const { return average_; }

 private:
  double share_;
  Weights average_;
};

}  // namespace muzero
