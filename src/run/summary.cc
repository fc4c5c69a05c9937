#include "run/summary.h"

#include <numeric>

#include "core/table.h"
#include "core/text.h"

namespace muzero {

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
