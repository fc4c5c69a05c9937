#pragma once

#include "core/thread_pool.h"
#include "net/learner.h"
#include "replay/replay.h"

namespace muzero {

/// config/fields.cc documents every setting.
struct TargetSettings {
  double discount = 0.997;
  int unroll_steps = 5;
  int td_steps = 10;
  double value_weight = 0.25;
  double reward_weight = 1;

  int lookahead() const { return unroll_steps + td_steps; }
};

/// Writes one row of a batch: the input at `move`, and the actions and targets that follow it.
/// All its losses are multiplied by `weight`.
void write_row(const Episode& episode, int move, const Network& network,
               const TargetSettings& settings, float weight, Random& random, int row, Batch& batch);

/// Fills batches from a replay, and reports the learner's errors back to it.
class Sampler {
 public:
  Sampler(const Network& network, const TargetSettings& settings, int rows);

  /// The rows depend on the seed and the update's number, and not on the pool.
  const Batch& sample(const Replay& replay, uint64_t seed, int64_t update, ThreadPool& pool);
  void report(std::span<const float> root_values, Replay& replay) const;

 private:
  const Network& network_;
  TargetSettings settings_;
  Batch batch_;
  std::vector<Replay::Draw> draws_;
  std::vector<Random> randoms_;
};

}  // namespace muzero
