#pragma once

#include <set>

#include "cluster/roles.h"
#include "core/stop_signal.h"
#include "core/thread_pool.h"
#include "metrics/metric_sums.h"
#include "model/update_queue.h"
#include "replay/sampler.h"

namespace muzero {

/// Sums the learners' gradients, so that each has those of the whole batch. `share` is this
/// learner's fraction of the batch.
void combine_gradients(Learner& learner, float share, size_t parameters, Aggregated<float>& sums);

/// One learner's copy of the weights and the optimiser. All the copies make the same updates.
class LearnerReplica {
 public:
  /// Every replica starts from the coordinator's `weights`.
  LearnerReplica(const LearnerSettings& settings, const ModelSpec& spec, const RankRoles& roles,
                 ThreadPool& pool, Weights weights);

  /// Running statistics that came with trained weights move as slowly as they did in that run.
  void set_inherited_updates(int64_t updates) { inherited_updates_ = updates; }

  /// This learner's rows of each batch.
  int rows() const { return static_cast<int>(root_values_.size()); }
  /// Makes that many updates. `progress` runs from 0 to 1 over train.env_steps. `total_rows` is the
  /// batch size over all the learners whose replay is not empty.
  void learn(int64_t updates, double progress, double total_rows, Replay& replay, MetricSums& sums,
             const StopSignal* stop = nullptr);
  const std::set<std::string>& loss_names() const { return loss_names_; }
  int64_t updates() const { return updates_; }
  /// Throws if any weight is NaN or infinite.
  Weights weights() const;

  LearnerState save() const { return learner_->state(); }
  void restore(LearnerState state);

 private:
  /// What `learn` does with an UpdateQueue. Each batch is gathered while the update before it
  /// runs, so priorities are one update older than otherwise.
  void learn_pipelined(int64_t updates, double progress, Replay& replay, MetricSums& sums,
                       const StopSignal* stop);
  /// The learning rate of the next update.
  double next_rate(double progress) const;
  bool statistics_are_due() const;
  void update_statistics(const Batch& batch, std::span<float> statistics) const;
  /// Updates the running statistics if that is due, and averages them over the learners. `batch` is
  /// null if this learner's replay is empty.
  void update_shared_statistics(const Batch* batch);
  [[noreturn]] void throw_diverged() const;

  LearnerSettings settings_;
  const ModelSpec& spec_;
  const RankRoles& roles_;
  ThreadPool& pool_;
  std::vector<float> root_values_;
  std::unique_ptr<Learner> learner_;
  UpdateQueue* queue_;             // null unless this is the only learner, and has one
  std::vector<Sampler> samplers_;  // one, or one for each of the queue's slots
  Aggregated<float> sums_, means_;
  std::set<std::string> loss_names_;
  int64_t updates_ = 0;
  int64_t inherited_updates_ = 0;
};

}  // namespace muzero
