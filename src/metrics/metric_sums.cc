#include "metrics/metric_sums.h"

#include <algorithm>
#include <array>

#include "core/text.h"

namespace muzero {
namespace {

constexpr auto kNamedSums = std::to_array<std::pair<const char*, double MetricSums::*>>(
    {{"steps", &MetricSums::steps},
     {"weights_ages", &MetricSums::weights_ages},
     {"result_bytes", &MetricSums::result_bytes},
     {"episodes", &MetricSums::episodes},
     {"returns", &MetricSums::returns},
     {"lengths", &MetricSums::lengths},
     {"updates", &MetricSums::updates},
     {"gradient_norms", &MetricSums::gradient_norms},
     {"learning_rates", &MetricSums::learning_rates},
     {"simulations", &MetricSums::simulations},
     {"reanalysed", &MetricSums::reanalysed},
     {"acting_seconds", &MetricSums::acting_seconds},
     {"beyond_value_limit", &MetricSums::beyond_value_limit},
     {"beyond_reward_limit", &MetricSums::beyond_reward_limit}});

/// The largest in size of the reward head's targets that end on this move. Without a value prefix
/// that is its reward.
double largest_prefix(const Episode& episode, int last, int horizon) {
  double sum = 0;
  double largest = 0;
  for (int at = last; at >= 0 && at > last - std::max(horizon, 1); --at) {
    sum += episode.moves[at].reward;
    largest = std::max(largest, std::abs(sum));
  }
  return largest;
}

}  // namespace

std::vector<double> MetricSums::numbers() const {
  std::vector<double> numbers;
  for (const auto& [name, sum] : kNamedSums) numbers.push_back(this->*sum);
  for (const auto& [name, loss] : losses) numbers.push_back(loss);
  return numbers;
}

void MetricSums::set_numbers(std::span<const double> numbers) {
  auto next = numbers.begin();
  for (const auto& [name, sum] : kNamedSums) this->*sum = *next++;
  for (auto& [name, loss] : losses) loss = *next++;
}

MetricSums& MetricSums::operator+=(const MetricSums& other) {
  for (const auto& [name, sum] : kNamedSums) this->*sum += other.*sum;
  for (const auto& [name, loss] : other.losses) losses[name] += loss;
  return *this;
}

void MetricSums::add_piece(const Episode& piece, int simulations_each, int64_t updates_so_far) {
  steps += piece.length();
  simulations += static_cast<double>(piece.length()) * simulations_each;
  weights_ages +=
      static_cast<double>(piece.length() * (updates_so_far - piece.moves[0].weights_version));
}

void MetricSums::add_episode(const Episode& episode) {
  ++episodes;
  returns += episode.total_reward();
  lengths += episode.length();
}

void MetricSums::add_update(const Losses& update_losses, double gradient_norm, double rate) {
  ++updates;
  for (const auto& [name, loss] : update_losses) losses[name] += loss;
  gradient_norms += gradient_norm;
  learning_rates += rate;
}

void MetricSums::report(Scalars& metrics) const {
  if (episodes > 0)
    metrics.insert(metrics.end(), {{"episode_return", returns / episodes},
                                   {"episode_length", lengths / episodes}});
  if (updates > 0) {
    metrics.emplace_back("loss", total_of(losses) / updates);
    // These three are reported even for a model that lacks one.
    Losses others = losses;
    for (const std::string name : {"policy", "value", "reward"}) {
      metrics.emplace_back(name + "_loss", others[name] / updates);
      others.erase(name);
    }
    metrics.emplace_back("gradient_norm", gradient_norms / updates);
    metrics.emplace_back("learning_rate", learning_rates / updates);
    for (const auto& [name, loss] : others) {
      if (loss != 0) metrics.emplace_back(name + "_loss", loss / updates);
    }
  }
  if (steps > 0)
    metrics.insert(metrics.end(),
                   {{"weights_age", weights_ages / steps}, {"harvest_bytes", result_bytes}});
  if (beyond_value_limit > 0)
    metrics.emplace_back("beyond_value_limit", beyond_value_limit / lengths);
  if (beyond_reward_limit > 0)
    metrics.emplace_back("beyond_reward_limit", beyond_reward_limit / lengths);
  if (reanalysed > 0) metrics.emplace_back("reanalysed", reanalysed);
  if (acting_seconds > 0)
    metrics.emplace_back("simulations_per_thread_second", simulations / acting_seconds);
}

std::vector<std::string> SupportMonitor::inspect(const Episode& episode, const ModelSpec& spec,
                                                 MetricSums& sums) {
  const auto beyond = [](const Support& support, double number) {
    return !support.scalar() && std::abs(number) > 1.001 * support.limit;
  };
  double gain = 0;  // the first player's
  double largest_gain = 0;
  double largest_reward = 0;
  for (int at = episode.length() - 1; at >= 0; --at) {
    const Move& move = episode.moves[at];
    const double reward = largest_prefix(episode, at, spec.prefix_horizon);
    gain = (move.player == 0 ? move.reward : -move.reward) + std::abs(spec.discount) * gain;
    largest_gain = std::max(largest_gain, std::abs(gain));
    largest_reward = std::max(largest_reward, reward);
    sums.beyond_value_limit += beyond(spec.value_support, gain) ? 1 : 0;
    sums.beyond_reward_limit += !spec.real_rules() && beyond(spec.reward_support, reward) ? 1 : 0;
  }
  std::vector<std::string> warnings;
  const auto watch = [&](bool& warned, const Support& support, double seen, const char* what,
                         const char* setting, double limit) {
    if (warned || !beyond(support, seen)) return;
    warned = true;
    warnings.push_back(fmt::format(
        "a {} of size {:g} is beyond {} = {:g}{}, so its targets are clipped: raise that setting",
        what, seen, setting, limit, limit < 0.999 * support.limit ? " for each of its steps" : ""));
  };
  watch(warned_of_value_, spec.value_support, largest_gain, "discounted return",
        "network.value_limit", settings_.value_limit);
  if (spec.real_rules()) return warnings;
  watch(warned_of_reward_, spec.reward_support, largest_reward,
        spec.prefix_horizon > 0 ? "value prefix" : "reward", reward_limit_key(settings_),
        spec.prefix_horizon > 0 && settings_.prefix_limit > 0 ? settings_.prefix_limit
                                                              : settings_.reward_limit);
  return warnings;
}

}  // namespace muzero
