#pragma once

#include "agent/planner.h"
#include "config/settings.h"
#include "core/thread_pool.h"
#include "replay/replay.h"

namespace muzero {

/// Searches stored positions again with a target network, and replaces their policies and values.
/// Like the actors it works during a round, and commits after it.
class Reanalysis {
 public:
  Reanalysis(const Settings& settings, const EnvironmentSource& source, const Network& network, const Weights& weights, ThreadPool& pool);

  /// Draws the positions that the moves from `earlier_steps` to `steps` have earned.
  void draw(const Replay& replay, int64_t earlier_steps, int64_t steps);
  int tasks() const { return static_cast<int>(planners_.size()); }
  void search(int task);
  /// Before the replay takes anything new. Returns how many positions it revised.
  int64_t commit(Replay& replay) const;

  bool wants_weights(int64_t updates) const { return updates - target_updates_ >= settings_.reanalyse.target_updates; }
  void take_weights(Weights weights, int64_t updates);

  void save(ByteWriter& writer) const;
  void restore(ByteReader& reader);

 private:
  const Settings& settings_;
  const Network& network_;
  std::unique_ptr<Model> model_;
  std::unique_ptr<Game> rules_;
  Weights target_;
  int64_t target_updates_ = 0;
  std::vector<Planner> planners_;
  std::vector<Replay::Draw> draws_;
  std::vector<Random> noise_;
  std::vector<SearchResult> results_;
};

}  // namespace muzero
