#include "run/summary.h"

#include <numeric>

#include "core/table.h"
#include "core/text.h"

namespace muzero {

double busy_share(const TrainResult& result) {
  return std::accumulate(result.phases.begin(), result.phases.end(), 0.0) /
         (result.seconds * result.threads);
}

std::string time_table(const TrainResult& result, const Settings& settings) {
  const double all = result.seconds * result.threads;
  Table table{{"seconds", "share",
               fmt::format("of the time of {}{}", result.threads,
                           result.threads == 1 ? " thread" : " threads")}};
  const auto add = [&](const char* name, double seconds) {
    table.push_back(
        {fmt::format("{:.2f}", seconds), fmt::format("{:.0f}%", 100 * seconds / all), name});
  };
  for (size_t i = 0; i < result.phases.size(); ++i) add(kPhaseNames[i], result.phases[i]);
  add(settings.compute.uses_torch() ? "idle, starting up, or inside PyTorch's own threads"
                                    : "idle or starting up",
      all * std::max(1 - busy_share(result), 0.0));
  return format_table(table);
}

std::string outcome_text(const TrainResult& result, const Settings& settings, int players) {
  std::string text;
  if (result.counts.updates == 0 && result.stop != Stop::interrupted) {
    text = fmt::format("It has learned nothing yet: updates begin after train.warmup_steps = {}.\n",
                       settings.train.warmup_steps);
  }
  const std::optional<Evaluation>& played = result.evaluation;
  if (played && players > 1 && settings.eval.opponent != kSelfOpponent) {
    return text + fmt::format("Against {} it wins {}, draws {} and loses {}.\n",
                              settings.eval.opponent, played->wins(), played->draws(),
                              played->losses());
  }
  if (played) {
    text += fmt::format("It scores {:.1f} ± {:.1f} over {}", played->mean(), played->deviation(),
                        counted(played->returns.size(), "episode"));
    if (played->mostly_repeats())
      text += fmt::format(", of which only {} differ", played->distinct);
    return text + ".\n";
  }
  if (const auto recent = find_metric(result.metrics, "episode_return"); recent && players == 1)
    text += fmt::format("Its latest training episodes scored {:.1f}.\n", *recent);
  return text;
}

}  // namespace muzero
