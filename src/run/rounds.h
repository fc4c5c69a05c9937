#pragma once

#include <set>

#include "learn/learner_replica.h"
#include "run/shard.h"
#include "selfplay/actor_pool.h"

namespace muzero {

/// The heart of a run, on every learner. In a round the actors play with the weights last
/// published, while the learners sample what earlier rounds committed. Neither sees the other's
/// work until it is committed, so the result is the same however threads and ranks are scheduled.
/// Across ranks, a round's games are committed `cluster.lag` rounds later, and travel meanwhile.
class Rounds {
 public:
  /// Over all the learners.
  struct Counts {
    int64_t env_steps = 0;
    int64_t updates = 0;
    int64_t episodes = 0;
    int64_t paced_steps = 0;        // whose updates have been made
    int64_t published_updates = 0;  // behind the actors' weights
    int64_t target_updates = 0;     // behind reanalysis's
    int64_t replay_steps = 0;
    int64_t replay_bytes = 0;
    int64_t drawing_rows = 0;  // of the learners whose replay is not empty
  };

  /// The arguments must outlive it, but for the weights.
  Rounds(const Settings& settings, const EnvironmentSource& source, const ModelSpec& spec,
         const RankRoles& roles, const Weights& weights, ThreadPool& pool, Notify notify,
         const StopSignal* stop = nullptr);

  /// On the other learners: does as the coordinator does, until it stops.
  void follow();

  // The rest is for the coordinator.
  void add_logged(const std::vector<Episode>& episodes);
  void play_and_learn();
  /// Commits the rounds that are still under way.
  void drain();
  /// After `drain`. Returns the replay's chunks, which it has added to `checkpoints`.
  std::vector<int64_t> save(ByteWriter& writer, Checkpoints& checkpoints);
  void restore(ByteReader& reader, const Checkpoints& checkpoints);
  /// What the ranks have last told of theirs, added up.
  Timings timings() { return gather_timings(false); }
  /// Returns their final ones.
  Timings stop();

  const Counts& counts() const { return counts_; }
  MetricSums& metric_sums() { return metric_sums_; }
  const Replay& replay() const { return replay_; }
  Weights weights() const { return replica_.weights(); }

 private:
  enum class Step : uint8_t { round, drain, save, restore, stop };
  /// The coordinator gives the step and its argument, and the others learn them.
  std::pair<Step, int64_t> agree_on(Step step, int64_t argument = 0);

  double progress() const;
  void round();
  /// Has the latest weights judge what followed the logged episodes that were cut short.
  void bootstrap_logged();
  void send_play_commands();
  void order(CommandKind command, const std::vector<std::string>& games = {});
  void commit(MetricSums& fresh);
  void count_up(MetricSums fresh);
  void take_state();
  void publish();
  Timings gather_timings(bool last);

  const Settings& settings_;
  const ModelSpec& spec_;
  const RankRoles& roles_;
  ThreadPool& pool_;
  Notify notify_;
  const StopSignal* stop_;
  bool take_turns_;
  bool in_round_ = false;  // still set if a round failed, and the games are ahead of the replay
  int under_way_ = 0;
  LearnerReplica replica_;
  Replay replay_;
  std::optional<ActorPool> actor_pool_;  // in a lone process
  std::unique_ptr<Model> bootstrap_model_;
  Weights published_, target_;
  Cached<Weights> published_copies_, target_copies_;
  ActorCommand play_command_;
  std::set<int> lost_actors_;
  Counts counts_;
  MetricSums metric_sums_;
  SupportMonitor support_monitor_;
  PhaseRecording recording_;
  PerWorker<Timings> timings_;
};

}  // namespace muzero
