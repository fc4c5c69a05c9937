#pragma once

#include "agent/planner.h"
#include "core/thread_pool.h"
#include "env/opponents.h"

namespace muzero {

struct EvaluationOptions {
  int episodes = 100;
  uint64_t seed = 0;
  /// 0 leaves it to the environment.
  int max_steps = 0;
  /// Where it is left to the environment, an episode is still cut at this length, with a warning.
  int longest_episode = 100'000;
  /// A game of two players needs one of these two. Seats alternate, the agent first.
  Opponent scripted = nullptr;
  const PlannerSetup* rival = nullptr;
  /// Whether the scripted one plays on copies of the game.
  bool opponent_searches = false;
  /// Cancels the evaluation, even within a move.
  const StopSignal* stop = nullptr;
  /// Called from any thread, but from one at a time.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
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
  std::vector<int> shortest_path_length = {};
  /// How many differ in what was seen, done or earned.
  int distinct = 0;
  /// How many were stopped at their greatest length.
  int cut = 0;

  /// A thousand distinct episodes are a fair sample, however often each came up.
  bool mostly_repeats() const { return 2 * distinct <= std::ssize(returns) && distinct < 1000; }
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
std::optional<Evaluation> evaluate(const PlannerSetup& setup, const EnvironmentSource& source,
                                   const EvaluationOptions& options, ThreadPool& pool);

}  // namespace muzero
