#include "run/summary.h"

#include <numeric>

#include "core/table.h"
#include "core/text.h"

namespace muzero {

std::string progress_text(int64_t env_steps, std::optional<int64_t> total_steps,
                          const Scalars& metrics) {
  std::string line = total_steps ? fmt::format("{}%  ", 100 * env_steps / *total_steps) : "";
  line += fmt::format("{:.0f} s  {} steps  {} updates", find_metric(metrics, "seconds").value_or(0),
                      with_commas(static_cast<double>(env_steps)),
                      with_commas(find_metric(metrics, "updates").value_or(0)));
  for (const auto& [key, label] :
       {std::pair("episode_return", "return"), {"eval_return", "eval"}, {"loss", "loss"}}) {
    if (const auto value = find_metric(metrics, key))
      line += fmt::format("  {} {:.{}f}", label, *value, std::abs(*value) < 10 ? 2 : 1);
  }
  if (const auto points = find_metric(metrics, "ladder_points"))
    line += fmt::format("  mcts:{:.0f} {:.0f}%",
                        find_metric(metrics, "ladder_rollouts").value_or(0), 100 * *points);
  if (const auto points = find_metric(metrics, "past_points"))
    line += fmt::format("  past {:.0f}%", 100 * *points);
  if (const auto rate = find_metric(metrics, "simulations_per_thread_second"))
    line += "  " + with_commas(*rate) + " sims/s/thread";
  if (const auto bytes = find_metric(metrics, "replay_bytes"))
    line += "  replay " + readable_bytes(*bytes);
  return line;
}

double busy_share(const TrainResult& result) {
  return std::accumulate(result.phases.begin(), result.phases.end(), 0.0) /
         (result.seconds * result.threads);
}

std::string time_table(const TrainResult& result) {
  const double all = result.seconds * result.threads;
  Table table{{"seconds", "share",
               fmt::format("of the time of {}{}", result.threads,
                           result.threads == 1 ? " thread" : " threads")}};
  const auto add = [&](const char* name, double seconds) {
    table.push_back(
        {fmt::format("{:.2f}", seconds), fmt::format("{:.0f}%", 100 * seconds / all), name});
  };
  for (size_t i = 0; i < result.phases.size(); ++i) add(kPhaseNames[i], result.phases[i]);
  add("idle, starting up, or inside PyTorch's own threads",
      all * std::max(1 - busy_share(result), 0.0));
  return format_table(table);
}

}  // namespace muzero
