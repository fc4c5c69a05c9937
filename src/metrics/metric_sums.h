#pragma once

#include "metrics/tensorboard.h"
#include "model/learner.h"
#include "replay/episode.h"
#include "replay/reward_offset.h"

namespace muzero {

struct NamedSum {
  std::string name;
  double value = 0;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"name", &NamedSum::name}, StoredAs{"value", &NamedSum::value}};
  }
};

/// The totals since the last line of metrics. It holds only sums, so that those of several ranks or
/// rounds can be added.
struct MetricSums {
  double steps = 0;
  double weights_ages = 0;
  double result_bytes = 0;
  double episodes = 0;
  double unscored_episodes = 0;  // these count towards no other sum
  double returns = 0;
  double lengths = 0;
  double updates = 0;
  Losses losses;
  double gradient_norms = 0;
  double learning_rates = 0;
  double simulations = 0;
  double reanalysed = 0;
  double acting_seconds = 0;                               // summed over threads
  double single_player_episodes = 0, squared_returns = 0;  // of the episodes that had one player
  double beyond_value_limit = 0, beyond_reward_limit = 0;  // moves of the ended episodes

  /// The sums by name, for storing them and for adding them up across ranks. A loss is named
  /// "NAME_loss".
  std::vector<NamedSum> named() const;
  static MetricSums from_named(const std::vector<NamedSum>& sums);
  MetricSums& operator+=(const MetricSums& other);
  /// Counts the steps of a piece, which is the part of an episode that one round played.
  void add_piece(const Episode& piece, int simulations_each, int64_t updates_so_far);
  /// Counts a finished episode. `offset` was subtracted from its rewards, and is added back here.
  void add_episode(const Episode& episode, const RewardOffset& offset);
  void add_update(const Losses& update_losses, double gradient_norm, double rate);
  /// Appends the means, leaving out those that have no samples.
  void report(Scalars& metrics) const;
};

}  // namespace muzero
