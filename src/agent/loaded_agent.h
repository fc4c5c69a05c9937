#pragma once

#include <mutex>

#include "agent/evaluation.h"
#include "agent/long_planner.h"
#include "agent/snapshot.h"

namespace muzero {

/// Loads a snapshot, and sets it to run on this machine's CPU, whatever it was trained on.
Snapshot load_for_playing(const Path& path, const std::string& which);

/// A stored agent, ready to play. Any number of threads may call it at once.
class LoadedAgent {
 public:
  /// A long search takes `search_threads` threads, or with 0 every core.
  explicit LoadedAgent(Snapshot snapshot, int search_threads = 0);

  const Snapshot& snapshot() const { return snapshot_; }
  const PlannerSetup& planner_setup() const { return setup_; }

  /// Whether the agent searches the real rules and cannot set up a game from an observation. If the
  /// caller then gives no game, it plays by its policy network alone.
  bool needs_game() const { return spec_.real_rules() && !rules_; }

  /// Searches a batch of positions. `legal` has a row for each history. With a seed the search has
  /// noise, and the action is drawn as in training. Discrete results are indexed by action, even if
  /// the search sampled them. `game` may be given only with a single history, and must be in its
  /// position.
  std::vector<SearchResult> plan(std::span<const FrameHistory* const> histories,
                                 std::span<const uint8_t> legal, std::optional<int> simulations,
                                 std::optional<uint64_t> seed, const Game* game = nullptr) const;

  /// One position to search.
  struct Request {
    const FrameHistory& history;
    std::span<const uint8_t> legal;
    const Game* game;  // or null
    Budget budget;
    std::optional<uint64_t> seed = std::nullopt;
    /// Where a session keeps its tree between moves, or null.
    std::unique_ptr<LongPlanner>* kept = nullptr;
  };
  /// Uses a LongPlanner if there is a time limit, a large simulation count or a tree to keep.
  /// Otherwise it runs the batched search above.
  SearchResult plan(const Request& request) const;
  std::unique_ptr<LongPlanner> long_planner(const StopSignal* stop = nullptr) const;

  /// The network's values leave out train.reward_offset. This adds it back to a result, for a
  /// position `moves` moves into its episode.
  void add_reward_offset(int64_t moves, SearchResult& result) const;
  /// Plays evaluation episodes, which are truncated at the run's env.max_steps.
  std::optional<Evaluation> evaluate(const EnvironmentSource& source, EvaluationOptions options,
                                     std::optional<int> simulations = std::nullopt) const;

 private:
  /// Planners are kept between calls, since making one costs more than a small search.
  struct CachedPlanner {
    int rows;
    int simulations;
    Planner planner;
  };
  CachedPlanner take_planner(int rows, int simulations) const;
  std::unique_ptr<Game> copy_for_search(const FrameHistory& history, const Game* game) const;
  SearchResult by_action(SearchResult by_edge) const;
  /// The threads of long searches. They are started on first use.
  ThreadPool& search_pool() const;

  Snapshot snapshot_;
  ModelSpec spec_;
  mutable ThreadPool pool_;
  std::unique_ptr<Model> model_;
  PlannerSetup setup_;
  std::unique_ptr<Game> rules_;  // a game that can be set up from an observation, or null
  int search_threads_;
  mutable std::optional<ThreadPool> search_pool_;
  mutable std::mutex mutex_;
  mutable std::vector<CachedPlanner> cached_planners_;
};

}  // namespace muzero
