#pragma once

#include <set>

#include "learn/learner_replica.h"
#include "learn/weight_average.h"
#include "metrics/support_monitor.h"
#include "run/shard.h"
#include "selfplay/actor_pool.h"

namespace muzero {

struct StartingWeights {
  Weights weights;
  /// How many updates they have had, in the run that made them.
  int64_t updates = 0;
};

/// A run's loop, on every learner. In a round the actors play with the weights last
/// published, while the learners sample what earlier rounds committed. Neither sees the other's
/// work until it is committed, so the result is the same however threads and ranks are scheduled.
/// Across ranks, a round's games are committed `cluster.lag` rounds later, and travel meanwhile.
class Rounds {
 public:
  /// The arguments must outlive it, except `start`. Only the coordinator's `start` counts.
  Rounds(const Settings& settings, const EnvironmentSource& source, const ModelSpec& spec,
         const RankRoles& roles, const StartingWeights& start, ThreadPool& pool, Notify notify,
         const StopSignal* stop = nullptr);

  /// The main loop of the other learners, which take each step that the coordinator takes until it
  /// stops.
  void follow();

  // The rest is for the coordinator.
  void add_logged(const std::vector<Episode>& episodes);
  void play_and_learn();
  /// Commits the rounds whose games have not reached the replay yet.
  void drain();
  /// Call `drain` first. This adds the replay's new chunks to `checkpoints`, and leaves the state's
  /// settings, spaces and reporting to the caller.
  RunState save(Checkpoints& checkpoints);
  /// Returns a byte for each game, which is 1 if it had to start a new episode.
  std::string restore(RunState state, const Checkpoints& checkpoints);
  /// The sum of the timings that the ranks last reported.
  Timings timings() { return gather_timings(false); }
  /// Stops the other ranks, and returns the final timings.
  Timings stop();

  const RunCounts& counts() const { return counts_; }
  MetricSums& metric_sums() { return metric_sums_; }
  const Replay& replay() const { return replay_; }
  /// The weights to evaluate and to save: their running average, if the run keeps one.
  Weights weights() const { return average_.empty() ? replica_.weights() : average_.weights(); }

 private:
  enum class Step : uint8_t { round, drain, save, restore, stop };
  struct StepMessage {
    Step step;
    int64_t argument;
  };
  /// Sends the coordinator's step and its argument to the other learners, which ignore their own.
  StepMessage broadcast_step(Step step, int64_t argument = 0);

  double progress() const;
  void round();
  /// Bootstraps the returns of truncated logged episodes with the latest weights.
  void bootstrap_logged();
  void send_play_commands();
  void command_actors(CommandKind kind, const std::vector<StoredGame>& games = {});
  /// Adds the actors' results from the oldest round in flight to the replay.
  void commit(MetricSums& round_sums);
  void add_to_counts(MetricSums round_sums);
  void receive_state();
  /// Sends the actors new weights and new target weights, each if they are due.
  void publish();
  Timings gather_timings(bool last);

  const Settings& settings_;
  const ModelSpec& spec_;
  const RankRoles& roles_;
  ThreadPool& pool_;
  Notify notify_;
  const StopSignal* stop_;
  bool take_turns_;        // whether acting and learning alternate, instead of sharing the threads
  bool in_round_ = false;  // still set if a round failed, and the games are ahead of the replay
  int rounds_in_flight_ = 0;
  LearnerReplica replica_;
  Replay replay_;
  std::optional<ActorPool> actor_pool_;  // in a lone process
  std::unique_ptr<Model> bootstrap_model_;
  Weights published_, target_;
  WeightAverage average_;
  Cached<Weights> published_copies_, target_copies_;
  ActorCommand play_command_;
  std::set<int> lost_actors_;
  RunCounts counts_;
  MetricSums metric_sums_;
  SupportMonitor support_monitor_;
  PhaseRecording recording_;
  PerWorker<Timings> timings_;
};

}  // namespace muzero
