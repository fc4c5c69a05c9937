#include "metrics/metric_sums.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace muzero {
namespace {

constexpr auto kNamedSums = std::to_array<std::pair<const char*, double MetricSums::*>>(
    {{"steps", &MetricSums::steps},
     {"weights_ages", &MetricSums::weights_ages},
     {"result_bytes", &MetricSums::result_bytes},
     {"episodes", &MetricSums::episodes},
     {"unscored_episodes", &MetricSums::unscored_episodes},
     {"returns", &MetricSums::returns},
     {"squared_returns", &MetricSums::squared_returns},
     {"single_player_episodes", &MetricSums::single_player_episodes},
     {"lengths", &MetricSums::lengths},
     {"updates", &MetricSums::updates},
     {"gradient_norms", &MetricSums::gradient_norms},
     {"learning_rates", &MetricSums::learning_rates},
     {"simulations", &MetricSums::simulations},
     {"reanalysed", &MetricSums::reanalysed},
     {"acting_seconds", &MetricSums::acting_seconds},
     {"beyond_value_limit", &MetricSums::beyond_value_limit},
     {"beyond_reward_limit", &MetricSums::beyond_reward_limit}});

}  // namespace

std::vector<NamedSum> MetricSums::named() const {
  std::vector<NamedSum> sums;
  for (const auto& [name, sum] : kNamedSums) sums.push_back({name, this->*sum});
  for (const auto& [name, loss] : losses) sums.push_back({name + "_loss", loss});
  return sums;
}

MetricSums MetricSums::from_named(const std::vector<NamedSum>& sums) {
  MetricSums result;
  for (const auto& [name, value] : sums) {
    if (name.ends_with("_loss")) result.losses[name.substr(0, name.rfind('_'))] = value;
    for (const auto& [known, sum] : kNamedSums) {
      if (name == known) result.*sum = value;
    }
  }
  return result;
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

void MetricSums::add_episode(const Episode& episode, const RewardOffset& offset) {
  const double score =
      episode.score() + offset.taken_from(episode.length(), episode.ending == Ending::terminated);
  ++episodes;
  returns += score;
  lengths += episode.length();
  if (episode.players() > 1) return;
  ++single_player_episodes;
  squared_returns += score * score;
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
  if (episodes > 0 && single_player_episodes == episodes) {
    const double variance = squared_returns / episodes - std::pow(returns / episodes, 2);
    metrics.emplace_back("scored_episodes", episodes);
    metrics.emplace_back("episode_return_std", std::sqrt(std::max(variance, 0.0)));
  }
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

}  // namespace muzero
