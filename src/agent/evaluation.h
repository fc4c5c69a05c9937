#pragma once

#include "agent/planner.h"
#include "core/thread_pool.h"
#include "env/opponents.h"

namespace muzero {

struct EvaluationOptions {
  int episodes = 100;
  uint64_t seed = 0;
  /// 0 sets no limit.
  int max_steps = 0;
  /// A game of two players needs one of these two. Seats alternate, the agent first.
  Opponent scripted = nullptr;
  const Player* rival = nullptr;
  /// Asked before every move, from any thread.
  std::function<bool()> cancelled = nullptr;
  /// Sees every position, the last ones too. For a single episode.
  std::function<void(const Environment&, int game)> watcher = nullptr;
};

uint64_t episode_seed(int episode, const EnvironmentSource& source, uint64_t evaluation_seed);

struct Evaluation {
  std::vector<double> returns;  // the agent's
  std::vector<int> lengths;
  /// Where episodes have a goal, the length of the shortest way there.
  std::vector<int> fewest_moves = {};

  double mean() const;
  double deviation() const;
  /// The share that reached the goal within `factor` times the shortest way.
  double solved(double factor = 1e9) const;
  /// Length over the shortest, averaged over the episodes that reached the goal.
  double mean_path_ratio() const;
  int wins() const;
  int losses() const;
  int draws() const { return static_cast<int>(returns.size()) - wins() - losses(); }
};

/// Plays without noise. The result does not depend on the pool's size. Nothing if cancelled.
std::optional<Evaluation> evaluate(const Player& player, const EnvironmentSource& source,
                                   const EvaluationOptions& options, ThreadPool& pool);

}  // namespace muzero
