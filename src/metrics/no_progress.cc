#include "metrics/no_progress.h"

#include <cmath>

#include "core/text.h"

namespace muzero {
namespace {

/// The training episodes of some lines of metrics, taken together.
struct EpisodeScores {
  double count = 0, sum = 0, squares = 0, moves = 0;

  double mean() const { return sum / count; }
  double variance() const { return std::max(squares / count - mean() * mean(), 0.0); }
};

/// Pools the episodes of the lines whose count of updates is from `first` to `last`.
EpisodeScores scores_between(std::span<const Scalars> lines, double first, double last) {
  EpisodeScores scores;
  for (const Scalars& line : lines) {
    const auto metric = [&](const char* key) { return find_metric(line, key).value_or(0); };
    const double count = metric("scored_episodes");
    if (metric("updates") < first || metric("updates") > last) continue;
    scores.count += count;
    scores.sum += count * metric("episode_return");
    scores.squares +=
        count * (std::pow(metric("episode_return"), 2) + std::pow(metric("episode_return_std"), 2));
    scores.moves += count * metric("episode_length");
  }
  return scores;
}

std::optional<double> last_value(std::span<const Scalars> lines, const char* key) {
  std::optional<double> last;
  for (const Scalars& line : lines) {
    if (const std::optional<double> value = find_metric(line, key)) last = value;
  }
  return last;
}

struct Cause {
  std::string finding, remedy;
};

Cause likeliest_cause(const Settings& settings, std::span<const Scalars> lines, double updates) {
  constexpr double kFewUpdates = 3000;
  const EpisodeScores all = scores_between(lines, 0, updates);
  if (all.variance() <= 1e-12 * all.mean() * all.mean()) {
    return {"Every episode had the same return, so there was nothing to learn from.",
            "Reward progress towards the goal, start some episodes nearer to it, or explore more "
            "with actor.explorer_random_share and actor.random_repeats."};
  }
  if (updates < kFewUpdates) {
    return {fmt::format("The run has made only {} updates.", with_commas(updates)),
            "Train for longer. If steps are scarce, set train.env_steps, and inferred settings "
            "will make more updates for each."};
  }
  const double length = all.moves / all.count;
  if (length * (1 - settings.targets.discount) > 3) {
    return {fmt::format(
                "Episodes last about {:.0f} moves, and the agent looks only about {:.0f} ahead.",
                length, 1 / (1 - settings.targets.discount)),
            "If rewards come long after the actions that earn them, raise train.discount."};
  }
  return {"Returns vary, but the agent has found no action that raises them.",
          "Check that the actions affect the reward, and that the observation shows what the "
          "choice depends on. If that was seen earlier in the episode, raise network.history."};
}

}  // namespace

std::optional<Warning> diagnose_no_progress(const Settings& settings,
                                            std::span<const Scalars> lines) {
  // A run with fewer updates is only a trial, and is not expected to have learned anything.
  constexpr double kLeastUpdates = 800;
  const double updates = last_value(lines, "updates").value_or(0);
  if (updates < kLeastUpdates) return std::nullopt;
  // A run that started from trained weights has no random play to compare with.
  if (last_value(lines, "inherited_updates")) return std::nullopt;
  const auto has_episodes = [](const Scalars& line) {
    return find_metric(line, "scored_episodes").has_value();
  };
  const auto first_scored = std::ranges::find_if(lines, has_episodes);
  if (first_scored == lines.end()) return std::nullopt;
  const double first_updates = find_metric(*first_scored, "updates").value_or(0);
  if (first_updates > updates / 4) return std::nullopt;

  const EpisodeScores early = scores_between(lines, 0, first_updates);
  const EpisodeScores late = scores_between(lines, 0.75 * updates, updates);
  if (early.count <= 0 || late.count <= 0) return std::nullopt;
  const double error = std::sqrt(early.variance() / early.count + late.variance() / late.count);
  const double threshold = early.mean() + 2 * error;
  // Exploration lowers the returns of training episodes, so an evaluation may show progress that
  // they do not. It has few episodes, and so a greater standard error.
  const double evaluation_error = std::sqrt(late.variance() / std::max(settings.eval.episodes, 1));
  const double evaluated = last_value(lines, "eval_return").value_or(-INFINITY);
  if (late.mean() > threshold || evaluated > threshold + 2 * evaluation_error) return std::nullopt;

  const auto [finding, remedy] = likeliest_cause(settings, lines, updates);
  return Warning{
      "no_progress",
      fmt::format("The score is no better than random play's: the first episodes had {:.4g}, "
                  "and the latest have {:.4g}. {}",
                  early.mean(), late.mean(), finding),
      remedy};
}

}  // namespace muzero
