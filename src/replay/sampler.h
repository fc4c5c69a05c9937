#pragma once

#include "core/thread_pool.h"
#include "model/learner.h"
#include "replay/replay.h"
#include "replay/targets.h"

namespace muzero {

/// Fills batches from a replay, and reports the learner's errors back to it.
class Sampler {
 public:
  /// `first_row` is where its rows start in a batch that several learners share. Batch
  /// explains `frame_memory`.
  Sampler(const ModelSpec& spec, const TargetSettings& settings, int rows, int first_row = 0,
          std::span<uint8_t> frame_memory = {});

  /// For a batch that keeps frames: whether the first observations are written as floats too.
  void set_writes_floats(bool writes) { batch_.set_writes_floats(writes); }

  /// The rows depend on the seed and the update's number, and not on the pool.
  const Batch& sample(const Replay& replay, uint64_t seed, int64_t update, ThreadPool& pool);
  /// Updates the priorities of the last batch's positions from the learner's predicted values.
  void report(std::span<const float> root_values, Replay& replay) const;

 private:
  const ModelSpec& spec_;
  TargetSettings settings_;
  int first_row_;
  Batch batch_;
  std::vector<Replay::Draw> draws_;
  std::vector<Random> randoms_;
};

}  // namespace muzero
