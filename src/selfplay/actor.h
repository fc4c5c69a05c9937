#pragma once

#include "agent/planner.h"
#include "config/settings.h"
#include "selfplay/stored_game.h"

namespace muzero {

/// Plays a fixed range of the run's games on one thread. What a game does depends on its number,
/// the seed and the weights, and never on which actor has it.
class Actor {
 public:
  Actor(const SelfPlaySettings& settings, const Spaces& spaces, const PlannerSetup& setup,
        int first_game, int games);

  /// Makes the environments, and starts every game's first episode.
  void start(const EnvironmentSource& source);
  void play_round(double temperature, int64_t weights_version);
  /// What the last round played, by game and then in order of play. A piece is the part of one
  /// episode that lies within the round.
  const std::vector<std::vector<Episode>>& pieces() const { return pieces_; }
  std::vector<std::vector<Episode>>& pieces() { return pieces_; }
  /// How long the last round took.
  double seconds() const { return seconds_; }

  /// Appends each game's state. After a failed round `with_environment` must be false.
  void save(std::vector<StoredGame>& games, bool with_environment) const;
  /// Restores its games from the front of `games`, and removes them from it. `restarted` gets a
  /// byte for each game, which is 1 if it had to start a new episode.
  void restore(std::span<const StoredGame>& games, int64_t env_steps, std::string& restarted);

 private:
  struct Progress {
    int64_t episode = 0;
    int64_t moves_ever = 0;  // over all its episodes
    int64_t moves = 0;       // in this episode
    /// The values of `moves_ever` between which one random action is being repeated.
    int64_t random_from = 0, random_until = 0;
  };

  template <class Call>
  void call_environment(const Call& call);
  void start_episode(int i);
  void choose_moves(double temperature, int64_t weights_version);
  bool is_in_random_opening(int i) const;
  std::optional<int> explore(int i);
  void step_games();
  void finish_episodes();
  void restore_position(int i, const StoredGame& game);

  SelfPlaySettings settings_;
  int first_game_;
  int players_;
  bool values_each_player_;
  bool keeps_last_frames_;
  Planner planner_;
  std::unique_ptr<Environment> environment_;
  std::vector<Progress> games_;
  std::vector<TimeStep> steps_;
  std::vector<FrameHistory> histories_;
  std::vector<Random> randoms_;
  std::vector<int> actions_;
  std::vector<bool> moved_;  // false if the last step only fetched a first observation
  std::vector<std::vector<Episode>> pieces_;
  double seconds_ = 0;
};

struct GameRange {
  int first, count;
};

/// All the actors of a process, in the order of their games.
class Actors {
 public:
  /// `count` actors share the games evenly.
  Actors(const SelfPlaySettings& settings, const EnvironmentSource& source,
         const PlannerSetup& setup, GameRange range, int count, ThreadPool& pool);

  /// How many actors a process should have. When they share threads with a learner, more and
  /// smaller actors balance the load better.
  static int count_for(const SelfPlaySettings& settings, const EnvironmentSource& source, int games,
                       bool beside_learner);

  int size() const { return static_cast<int>(actors_.size()); }
  Actor& operator[](int i) { return actors_[i]; }
  auto begin() { return actors_.begin(); }
  auto end() { return actors_.end(); }

 private:
  std::vector<Actor> actors_;
};

}  // namespace muzero
