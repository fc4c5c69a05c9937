#include "metrics/diagnosis.h"

#include <ranges>

#include "core/text.h"
#include "metrics/no_progress.h"
#include "metrics/support_monitor.h"

namespace muzero {
namespace {

std::string percent(double share) {
  return fmt::format("{:.{}f}%", 100 * share, share < 0.1 ? 1 : 0);
}

class Diagnosis {
 public:
  Diagnosis(const Settings& settings, std::span<const Scalars> lines)
      : settings_(settings), lines_(lines.subspan(lines.size() / 2)) {}

  std::vector<Warning> warnings() && {
    const NetworkSettings& network = settings_.network;
    check_support("value", "discounted returns", network.value_limit, "network.value_limit");
    check_support("reward", network.prefix_units > 0 ? "value prefixes" : "rewards",
                  network.reward_head_limit(), reward_limit_key(network));
    check_collapse();
    check_replay_ratio();
    check_starvation();
    return std::move(warnings_);
  }

 private:
  double sum(std::string_view key) const {
    double total = 0;
    for (const Scalars& line : lines_) total += find_metric(line, key).value_or(0);
    return total;
  }

  std::optional<double> latest(std::string_view key) const {
    for (const Scalars& line : std::views::reverse(lines_)) {
      if (const std::optional<double> value = find_metric(line, key)) return value;
    }
    return std::nullopt;
  }

  void check_support(const std::string& head, const char* what, double limit, const char* setting) {
    const auto with_episodes = std::ranges::count_if(lines_, [](const Scalars& line) {
      return find_metric(line, "episode_length").has_value();
    });
    const double share =
        sum("beyond_" + head + "_limit") / std::max(static_cast<double>(with_episodes), 1.0);
    if (share < 0.001) return;
    warnings_.push_back({head + "_support",
                         fmt::format("{} of the recent {} lie outside the {} support of ±{:g}, so "
                                     "the model cannot tell them apart.",
                                     percent(share), what, head, limit),
                         fmt::format("Raise {}.", setting)});
  }

  void check_collapse() {
    if (latest("latent_spread").value_or(1) < 0.001) {
      warnings_.push_back(
          {"collapsed_latent",
           "The latent state has collapsed: different observations look the same to the model.",
           "Lower optimizer.learning_rate or train.consistency_weight, check the observations' "
           "scale, or end the representation on a layer norm."});
    }
    if (latest("top_action_share").value_or(0) > 0.98 &&
        latest("policy_entropy").value_or(1) < 0.05) {
      warnings_.push_back({"collapsed_policy",
                           "The policy has collapsed: it is sure of one and the same action in "
                           "nearly every position.",
                           "Unless that action is right, explore more with "
                           "search.prior_temperature or actor.random_share."});
    }
  }

  void check_replay_ratio() {
    const double replay_ratio = settings_.train.updates_per_step * settings_.train.batch_size;
    const std::string ratio_text =
        fmt::format("each position is learned from {:.3g} times on average", replay_ratio);
    if (replay_ratio > 64 && !settings_.reanalyses()) {
      warnings_.push_back(
          {"too_many_updates",
           "There are too many updates per step: " + ratio_text +
               ", so the network may learn stale targets by heart.",
           "Lower train.updates_per_step, or refresh the targets with reanalyse.share."});
    }
    if (replay_ratio < 0.1) {
      warnings_.push_back(
          {"too_few_updates",
           "There are too few updates per step: " + ratio_text + ", so most play is wasted.",
           "Raise train.updates_per_step."});
    }
  }

  void check_starvation() {
    constexpr double kMinSeconds = 5;
    if (lines_.empty()) return;
    const double steps = *latest("env_steps");
    const double updates = latest("updates").value_or(0);
    const double earned = (steps - static_cast<double>(settings_.train.warmup_steps)) *
                          settings_.train.updates_per_step;
    if (earned < 0 && steps >= static_cast<double>(settings_.train.env_steps)) {
      warnings_.push_back(
          {"starved_learner",
           "The learner is starved: the run ended within its warm-up, with no update.",
           "Lower train.warmup_steps, or raise train.env_steps."});
    }
    // The last round's updates are never made, so compare the updates made with those due only over
    // the later half of the run.
    const double earlier_steps = *find_metric(lines_[0], "env_steps");
    const double due = std::min(earned, (steps - earlier_steps) * settings_.train.updates_per_step);
    const double made = updates - find_metric(lines_[0], "updates").value_or(0);
    if (due >= 100 && made < due / 2 && find_metric(lines_[0], "replay_steps") == 0.0) {
      warnings_.push_back(
          {"starved_learner",
           fmt::format("The learner is starved: it made {} of its last {} updates, since no "
                       "position's targets were complete.",
                       with_commas(made), with_commas(due)),
           "Lower train.td_steps or actor.games, or end episodes with env.max_steps."});
    }
    const double seconds =
        latest("seconds").value_or(0) - find_metric(lines_[0], "seconds").value_or(0);
    const double share = sum("update_seconds") / seconds;
    if (seconds < kMinSeconds || !latest("update_seconds") || made == 0 || share >= 0.02) return;
    warnings_.push_back(
        {"starved_learner",
         fmt::format(
             "The learner is starved: it works {} of the time, and waits for games in the rest.",
             percent(share)),
         sum("environment_seconds") > sum("network_seconds")
             ? "The environment is slow: try env.workers, or get more from each "
               "step with train.updates_per_step and reanalyse.share."
             : "The search is slow: add threads or actor ranks, lower "
               "search.simulations (or actor.simulations, if set), or raise "
               "train.updates_per_step."});
  }

  const Settings& settings_;
  std::span<const Scalars> lines_;
  std::vector<Warning> warnings_;
};

}  // namespace

std::vector<Warning> diagnose(const Settings& settings, std::span<const Scalars> lines) {
  std::vector<Warning> warnings = Diagnosis(settings, lines).warnings();
  if (std::optional<Warning> stuck = diagnose_no_progress(settings, lines))
    warnings.insert(warnings.begin(), std::move(*stuck));
  return warnings;
}

}  // namespace muzero
