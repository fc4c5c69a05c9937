#pragma once

#include "agent/loaded_agent.h"

namespace muzero {

/// One episode that is stepped a move at a time, for interactive play and for reports.
class Match {
 public:
  struct Turn {
    int player;
    int action;
    std::vector<float> action_vector;
    Outcome outcome = {};
    /// The action's name. `play` fills it in, since a name may depend on the position.
    std::string name = {};
  };

  /// Starts the first episode of an evaluation with this seed. If the environment has a fixed set
  /// of episodes, the seed is the episode's number instead. `move_budget` decides whether moves are
  /// searched by a LongPlanner.
  Match(const LoadedAgent& agent, const EnvironmentSource& source, Purpose purpose, uint64_t seed,
        Budget move_budget = {});

  const Spaces& spaces() const { return spaces_; }
  const Environment& environment() const { return *environment_; }
  const TimeStep& position() const { return step_; }
  const FrameHistory& history() const { return history_; }
  const Planner& planner() const { return planner_; }
  const std::vector<Turn>& turns() const { return turns_; }
  bool over() const {
    return step_.outcome.ended() || (max_steps_ > 0 && std::ssize(turns_) >= max_steps_);
  }
  double score(int player) const;

  /// Searches the current position. The result stays valid until the next search.
  const SearchResult& think();
  /// The move that a root edge of a search result stands for.
  Turn turn_of(const SearchResult& result, int edge) const;
  Turn chosen_turn(const SearchResult& result) const;
  /// The name of a turn that has been played, or that could be played now.
  std::string name_of(const Turn& turn) const;
  void play(Turn turn);
  /// Undoes all but the first `moves` moves, by replaying the episode from its seed.
  void take_back_to(size_t moves);

 private:
  Spaces spaces_;
  uint64_t seed_;
  int max_steps_;
  std::unique_ptr<Environment> environment_;
  Planner planner_;
  bool real_rules_;
  Budget move_budget_;
  std::unique_ptr<LongPlanner> long_planner_;
  SearchResult long_result_;
  TimeStep step_;
  FrameHistory history_;
  std::vector<Turn> turns_;
};

}  // namespace muzero
