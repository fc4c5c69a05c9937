#pragma once

#include "metrics/metric_sums.h"

namespace muzero {

/// The setting that bounds the reward head's support.
inline const char* reward_limit_key(const NetworkSettings& settings) {
  return settings.prefix_units > 0 && settings.prefix_limit > 0 ? "network.prefix_limit"
                                                                : "network.reward_limit";
}

/// Watches for rewards, value prefixes and returns that the network's supports would clip.
class SupportMonitor {
 public:
  explicit SupportMonitor(const NetworkSettings& settings) : settings_(settings) {}

  /// Counts the episode's clipped targets in `sums`. Returns a warning the first time that each
  /// support is too narrow.
  std::vector<std::string> inspect(const Episode& episode, const ModelSpec& spec, MetricSums& sums);

 private:
  const NetworkSettings& settings_;
  bool warned_of_value_ = false;
  bool warned_of_reward_ = false;
};

}  // namespace muzero
