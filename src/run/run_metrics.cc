#include "run/run_metrics.h"

#include <utility>

#include "core/timeline.h"
#include "metrics/metrics_file.h"

namespace muzero {

Scalars RunMetrics::counters(const RunCounts& counts) const {
  const auto number = [](int64_t count) { return static_cast<double>(count); };
  return {{"updates", number(counts.updates)},
          {"episodes", number(counts.episodes)},
          {"seconds", seconds()},
          {"replay_steps", number(counts.replay_steps)},
          {"replay_bytes", number(counts.replay_bytes)}};
}

Scalars RunMetrics::take_line(Rounds& rounds, const Scalars& extras) {
  const RunCounts& counts = rounds.counts();
  Scalars line = counters(counts);
  if (counts.inherited_updates > 0)
    line.emplace_back("inherited_updates", static_cast<double>(counts.inherited_updates));
  std::exchange(rounds.metric_sums(), {}).report(line);
  line.insert(line.end(), extras.begin(), extras.end());
  record_counter("env_steps", static_cast<double>(counts.env_steps));
  for (const auto& [key, value] : line) record_counter(key, value);
  usage_.report(rounds.timings(), line);
  for (const auto& [key, value] : line) last_logged_[key] = value;
  return line;
}

Scalars RunMetrics::latest(Rounds& rounds) const {
  Scalars metrics = counters(rounds.counts());
  for (const auto& [key, value] : last_logged_) {
    if (!find_metric(metrics, key)) metrics.emplace_back(key, value);
  }
  Scalars fresh;
  rounds.metric_sums().report(fresh);
  for (const auto& [key, value] : fresh) {
    if (!last_logged_.contains(key)) metrics.emplace_back(key, value);
  }
  return metrics;
}

}  // namespace muzero
