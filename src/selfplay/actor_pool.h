#pragma once

#include "cluster/roles.h"
#include "selfplay/actor.h"
#include "selfplay/reanalysis.h"

namespace muzero {

/// The acting side of a run: one rank's self-play and reanalysis, which follow the learners'
/// commands.
class ActorPool {
 public:
  /// The arguments must outlive it.
  ActorPool(const SelfPlaySettings& settings, const EnvironmentSource& source,
            const ModelSpec& spec, const RankRoles& roles, ThreadPool& pool, bool beside_learner,
            const StopSignal* stop = nullptr);

  /// Waits for the next command and carries it out. For `play`, it only prepares the round's tasks.
  CommandKind receive_command();
  /// To play a round, run this many tasks, on any threads, and then call `send_results`.
  int tasks() const { return actors_.size() + (reanalysis_ ? reanalysis_->tasks() : 0); }
  void run_task(int task);
  void send_results();
  /// Loads weights before a command asks for them.
  void load_weights(int64_t version);

 private:
  void save_games();
  void restore_games();

  const RankRoles& roles_;
  Cached<Weights> weights_, target_weights_;
  std::unique_ptr<Model> model_;
  Actors actors_;
  std::optional<Reanalysis> reanalysis_;
  ActorCommand command_;
  std::vector<size_t> requests_from_;  // how many requests each learner sent
};

/// The main loop of an actor rank. `started` is called once it is ready.
void act_until_stopped(const SelfPlaySettings& settings, const EnvironmentSource& source,
                       const ModelSpec& spec, const RankRoles& roles,
                       const std::function<void()>& started);

}  // namespace muzero
