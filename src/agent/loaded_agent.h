#pragma once

#include <mutex>

#include "agent/evaluation.h"
#include "agent/snapshot.h"

namespace muzero {

/// Loads a snapshot, and sets it to run on this machine's CPU, whatever it was trained on.
Snapshot load_for_playing(const Path& path, const std::string& which);

/// A stored agent, ready to play. Any number of threads may call it at once.
class LoadedAgent {
 public:
  explicit LoadedAgent(Snapshot snapshot);

  const Snapshot& snapshot() const { return snapshot_; }
  const PlannerSetup& planner_setup() const { return setup_; }

  /// `legal` has a row for each history. With a seed the search has noise, and the action is
  /// drawn as in training. Discrete results are indexed by action, even if the search sampled them.
  std::vector<SearchResult> plan(std::span<const FrameHistory* const> histories,
                                 std::span<const uint8_t> legal, std::optional<int> simulations,
                                 std::optional<uint64_t> seed) const;
  /// Adds to a plan's values what train.reward_offset leaves out, after that many moves.
  void add_reward_offset(int64_t moves, SearchResult& result) const;
  /// Episodes end at the run's env.max_steps.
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

  Snapshot snapshot_;
  ModelSpec spec_;
  mutable ThreadPool pool_;
  std::unique_ptr<Model> model_;
  PlannerSetup setup_;
  std::unique_ptr<Game> rules_;
  mutable std::mutex mutex_;
  mutable std::vector<CachedPlanner> cached_planners_;
};

}  // namespace muzero
