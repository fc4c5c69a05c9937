#include "metrics/support_monitor.h"

#include "core/text.h"

namespace muzero {
namespace {

/// The largest magnitude among the reward head's targets that end on this move. Without a value
/// prefix, the only such target is the move's reward.
double largest_prefix(const Episode& episode, int last, int horizon) {
  double sum = 0;
  double largest = 0;
  for (int at = last; at >= 0 && at > last - std::max(horizon, 1); --at) {
    sum += episode.reward(at);
    largest = std::max(largest, std::abs(sum));
  }
  return largest;
}

}  // namespace

std::vector<std::string> SupportMonitor::inspect(const Episode& episode, const ModelSpec& spec,
                                                 MetricSums& sums) {
  const auto beyond = [](const Support& support, double number) {
    return !support.scalar() && !support.adaptive() && std::abs(number) > 1.001 * support.limit;
  };
  PerPlayer to_go{};
  double largest_return = 0;
  double largest_reward = 0;
  for (int at = episode.length() - 1; at >= 0; --at) {
    const double reward = largest_prefix(episode, at, spec.prefix_horizon);
    to_go = episode.player_returns_over(at, std::abs(spec.discount), to_go);
    largest_return = std::max<double>(largest_return, std::abs(to_go[0]));
    largest_reward = std::max(largest_reward, reward);
    sums.beyond_value_limit += beyond(spec.value_support, to_go[0]) ? 1 : 0;
    sums.beyond_reward_limit += spec.learns_model && beyond(spec.reward_support, reward) ? 1 : 0;
  }
  std::vector<std::string> warnings;
  const auto warn_once = [&](bool& warned, const Support& support, double seen, const char* what,
                             const char* setting, double limit) {
    if (warned || !beyond(support, seen)) return;
    warned = true;
    warnings.push_back(fmt::format(
        "a {} of size {:g} is beyond {} = {:g}{}, so its targets are clipped: raise that setting",
        what, seen, setting, limit, limit < 0.999 * support.limit ? " for each of its steps" : ""));
  };
  warn_once(warned_of_value_, spec.value_support, largest_return, "discounted return",
            "network.value_limit", settings_.value_limit);
  if (!spec.learns_model) return warnings;
  warn_once(warned_of_reward_, spec.reward_support, largest_reward,
            spec.prefix_horizon > 0 ? "value prefix" : "reward", reward_limit_key(settings_),
            spec.prefix_horizon > 0 && settings_.prefix_limit > 0 ? settings_.prefix_limit
                                                                  : settings_.reward_limit);
  return warnings;
}

}  // namespace muzero
