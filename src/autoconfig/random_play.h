#pragma once

#include "env/episode_log.h"

namespace muzero {

/// A move of random play.
struct RandomMove {
  int action;
  std::vector<float> action_vector;
  float reward;                    // the first player's
  size_t hash_before, hash_after;  // of the observations
};

struct RandomEpisode {
  std::vector<RandomMove> moves;
  /// The observation before each move and after the last, as numbers. A large one is left empty.
  std::vector<std::vector<float>> observations;
  bool terminated = false;
  bool ended = false;
};

/// What a little random play shows of an environment.
struct RandomPlay {
  static constexpr int kMoves = 2000;
  static constexpr size_t kLargestObservation = 64;

  RandomPlay(const EnvironmentSource& source, const ProbeLimits& limits);
  /// An offline run may not play, so it uses the first moves of its log.
  RandomPlay(const EpisodeLog& log, const Spaces& spaces);

  /// The share of the moves that had a positive reward.
  double rewarded_share() const;
  /// The share that had a reward of either sign.
  double nonzero_reward_share() const;
  /// Of the moves that repeated an earlier observation and action, the share that led to another
  /// observation than the first time.
  double stochastic_share() const;
  /// The share of the moves whose reward was not the commonest one.
  double unusual_reward_share() const;

  struct Moments {
    double mean, deviation;
  };
  Moments reward_moments() const;
  /// The length at which episodes terminate, if several did and none went on or ended otherwise. It
  /// is 0 if none terminated.
  std::optional<int64_t> fixed_length() const;

  /// The episodes' mean length, counting those that had not ended.
  double mean_length() const {
    return static_cast<double>(moves) / static_cast<double>(episodes.size());
  }
  /// Whether two players need a value each. If nothing was earned, that is the safe choice.
  bool needs_value_per_player() const { return !zero_sum || largest_reward == 0; }

  std::vector<RandomEpisode> episodes;
  /// Some positions at which a move was due, unless observations are large.
  std::vector<TimeStep> positions;
  std::vector<size_t> episodes_of_positions;
  /// Whether the players' rewards always added up to zero, and whether they were always the same.
  bool zero_sum = true, cooperative = true;
  bool rewards_only_at_end = true;
  /// Fewer than kMoves if the time ran out.
  int moves = 0;
  /// The wall time and this process's CPU time that all the moves took.
  double seconds = 0, processor_seconds = 0;
  double largest_reward = 0;  // of either sign, for any player

 private:
  using OnStep = std::function<void(const RandomStep&)>;
  /// `play` passes each step on, and returns the number of moves.
  void follow(const Spaces& spaces, const std::function<int(const OnStep&)>& play);
};

}  // namespace muzero
