#pragma once

#include <set>

#include "cluster/roles.h"
#include "core/stop_signal.h"
#include "core/thread_pool.h"
#include "metrics/metric_sums.h"
#include "replay/sampler.h"

namespace muzero {

/// Leaves every learner with the gradients of the whole batch, of which this one had `share`.
void combine_gradients(Learner& learner, float share, size_t parameters, Aggregated<float>& sums);

/// One learner's copy of the weights and the optimiser. All the copies make the same updates.
class LearnerReplica {
 public:
  /// All start from the coordinator's `weights`.
  LearnerReplica(const LearnerSettings& settings, const ModelSpec& spec, const RankRoles& roles,
                 ThreadPool& pool, Weights weights);

  /// This learner's rows of each batch.
  int rows() const { return static_cast<int>(root_values_.size()); }
  /// `progress` runs from 0 to 1 over train.env_steps. `all_rows` counts those of the learners
  /// whose replay has something to draw.
  void learn(int64_t updates, double progress, double all_rows, Replay& replay, MetricSums& sums,
             const StopSignal* stop = nullptr);
  const std::set<std::string>& loss_names() const { return loss_names_; }
  int64_t updates() const { return updates_; }
  /// Throws if they are no longer numbers.
  Weights weights() const;

  LearnerState save() const { return learner_->state(); }
  void restore(LearnerState state);

 private:
  [[noreturn]] void report_divergence() const;

  LearnerSettings settings_;
  const ModelSpec& spec_;
  const RankRoles& roles_;
  ThreadPool& pool_;
  std::vector<float> root_values_;
  std::unique_ptr<Learner> learner_;
  Sampler sampler_;
  Aggregated<float> sums_, means_;
  std::set<std::string> loss_names_;
  int64_t updates_ = 0;
};

}  // namespace muzero
