#pragma once

#include "agent/long_planner.h"
#include "agent/planner.h"
#include "core/thread_pool.h"
#include "env/episode_log.h"
#include "env/opponents.h"

namespace muzero {

struct EvaluationOptions {
  int episodes = 100;
  uint64_t seed = 0;
  /// The step limit of an episode. With 0, the environment decides when it ends.
  int max_steps = 0;
  /// If `max_steps` is 0, an episode is still truncated at this length, with a warning.
  int longest_episode = 100'000;
  /// In a game of several players, the other seats go to a scripted opponent or a rival agent, or
  /// with neither to the agent itself. The agent's own seat is the episode's number, modulo the
  /// number of players.
  Opponent scripted = nullptr;
  const PlannerSetup* rival = nullptr;
  /// Whether the scripted opponent searches on copies of the game.
  bool opponent_searches = false;
  /// The limits on each of the agent's searches, which decide whether a LongPlanner is used. With a
  /// time limit, episodes are played one at a time.
  Budget move_budget = {};
  /// Cancels the evaluation, even within a move.
  const StopSignal* stop = nullptr;
  /// Receives warnings. It may be called from any thread, but never from two at once.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  /// Returns true to cancel the evaluation. It is called before every move, from any thread.
  std::function<bool()> cancelled = nullptr;
  /// Is called with every position, including the final one. It is meant for a single episode.
  std::function<void(const Environment&, int game)> watcher = nullptr;
  /// Whether the result keeps every move.
  bool logs_episodes = false;
  /// Whether the agent moves at random, as a baseline.
  bool at_random = false;
};

uint64_t episode_seed(int episode, const EnvironmentSource& source, uint64_t evaluation_seed);

/// The results of an evaluation, with an entry for each episode.
struct Evaluation {
  std::vector<double> returns;  // the agent's
  std::vector<int> lengths;
  /// The length of the shortest path to the goal. It is empty unless episodes have a goal.
  std::vector<int> shortest_path_length = {};
  /// How many episodes differ in their observations, actions or rewards.
  int distinct = 0;
  /// How many episodes were truncated at the step limit.
  int cut = 0;
  int players = 1;
  /// The greatest of the other players' returns, which the agent must beat to win. It is 0 for a
  /// lone player.
  std::vector<double> best_other_returns = {};
  /// Empty unless the options asked for it.
  std::vector<LoggedEpisode> log = {};

  /// Whether at least half of the episodes repeat another. A thousand distinct episodes count as a
  /// fair sample, however often each came up.
  bool mostly_repeats() const { return 2 * distinct <= std::ssize(returns) && distinct < 1000; }
  double mean() const;
  double deviation() const;
  /// The share of episodes that reached the goal within `factor` times the shortest path.
  double solved(double factor = 1e9) const;
  /// Episode length over the shortest path, averaged over the episodes that reached the goal.
  double mean_path_ratio() const;
  int wins() const;
  int losses() const;
  int draws() const { return static_cast<int>(returns.size()) - wins() - losses(); }
  /// The share of the points, with 1 for a win and a half for a draw.
  double points() const { return (wins() + 0.5 * draws()) / static_cast<double>(returns.size()); }
  /// The returns and lengths of the episodes in each seat that the agent has had.
  std::vector<Evaluation> by_seat() const;
};

/// Plays episodes without exploration noise. The result does not depend on the pool's size. It is
/// empty if the evaluation was cancelled.
std::optional<Evaluation> evaluate(const PlannerSetup& setup, const EnvironmentSource& source,
                                   const EvaluationOptions& options, ThreadPool& pool);

}  // namespace muzero
