#pragma once

#include "cluster/roles.h"
#include "selfplay/actor.h"
#include "selfplay/reanalysis.h"

namespace muzero {

/// The acting side of a run: one rank's games and reanalysis, which do as the learners order.
class ActorPool {
 public:
  /// The arguments must outlive it.
  ActorPool(const SelfPlaySettings& settings, const EnvironmentSource& source,
            const ModelSpec& spec, const RankRoles& roles, ThreadPool& pool, bool beside_learner,
            const StopSignal* stop = nullptr);

  /// Waits for the next order, and carries it out but for the tasks of a round.
  CommandKind take_command();
  /// A round is these tasks, on any threads, and then `deliver`.
  int tasks() const { return actors_.size() + (reanalysis_ ? reanalysis_->tasks() : 0); }
  void work(int task);
  void deliver();
  /// Loads weights before an order asks for them.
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
  std::vector<size_t> requests_from_;  // each learner
};

/// An actor rank's whole life. `started` is called once it is ready.
void act_until_stopped(const SelfPlaySettings& settings, const EnvironmentSource& source,
                       const ModelSpec& spec, const RankRoles& roles,
                       const std::function<void()>& started);

}  // namespace muzero
