#pragma once

#include <algorithm>
#include <bit>

#include "metrics/tensorboard.h"
#include "model/learner.h"
#include "replay/episode.h"

namespace muzero {

/// What has happened since the last line of metrics. It holds only sums, so that two of them add
/// up.
struct MetricSums {
  double steps = 0;
  double weights_ages = 0;
  double result_bytes = 0;
  double episodes = 0;
  double returns = 0;
  double lengths = 0;
  double updates = 0;
  Losses losses;
  double gradient_norms = 0;
  double learning_rates = 0;
  double simulations = 0;
  double reanalysed = 0;
  double acting_seconds = 0;                               // summed over threads
  double beyond_value_limit = 0, beyond_reward_limit = 0;  // moves of the ended episodes

  /// All the sums in a fixed order, for adding them up across ranks.
  std::vector<double> numbers() const;
  void set_numbers(std::span<const double> numbers);
  MetricSums& operator+=(const MetricSums& other);
  void add_piece(const Episode& piece, int simulations_each, int64_t updates_so_far);
  void add_episode(const Episode& episode);
  void add_update(const Losses& update_losses, double gradient_norm, double rate);
  /// Appends the means of whatever has happened at all.
  void report(Scalars& metrics) const;

  template <class Archive>
  void transfer(Archive& archive) {
    const std::array sums{&steps,
                          &weights_ages,
                          &result_bytes,
                          &episodes,
                          &returns,
                          &lengths,
                          &updates,
                          &losses["policy"],
                          &losses["value"],
                          &losses["reward"],
                          &losses["consistency"],
                          &gradient_norms,
                          &learning_rates,
                          &simulations,
                          &reanalysed,
                          &acting_seconds,
                          &beyond_value_limit,
                          &beyond_reward_limit};
    std::vector<double> stored;
    for (const double* sum : sums) stored.push_back(*sum);
    archive(stored);
    for (size_t i = 0; i < std::min(stored.size(), sums.size()); ++i) *sums[i] = stored[i];
  }
};

/// The setting that bounds the reward head's support.
inline const char* reward_limit_key(const NetworkSettings& settings) {
  return settings.prefix_units > 0 && settings.prefix_limit > 0 ? "network.prefix_limit"
                                                                : "network.reward_limit";
}

/// Watches for rewards, value prefixes and returns that the network's supports would clip.
class SupportMonitor {
 public:
  explicit SupportMonitor(const NetworkSettings& settings) : settings_(settings) {}

  /// A warning the first time that each support falls short, and otherwise nothing.
  std::vector<std::string> inspect(const Episode& episode, const ModelSpec& spec, MetricSums& sums);

 private:
  const NetworkSettings& settings_;
  bool warned_of_value_ = false;
  bool warned_of_reward_ = false;
};

}  // namespace muzero
