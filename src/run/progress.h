#pragma once

#include <optional>

#include "metrics/tensorboard.h"

namespace muzero {

/// How a run is going, after a round.
struct Progress {
  int64_t env_steps = 0;
  /// The latest value of every metric.
  Scalars metrics;
  /// From 0 to 1, towards whichever limit is nearer.
  double done = 0;
  /// Nothing until the run's pace is known.
  std::optional<double> seconds_left;
  std::optional<double> best_evaluation;
};

/// Estimates when a run will stop. It leaves out the warm-up, whose steps are much faster.
class TimeLeft {
 public:
  /// Call it after each round. `seconds` is any running clock, on which `time_limit` lies.
  std::optional<double> after_round(int64_t steps, int64_t updates, double seconds,
                                    std::optional<int64_t> last_step, double time_limit);

 private:
  std::optional<std::pair<int64_t, double>> first_update_;  // its steps and seconds
};

/// One line of at most that many characters. What matters least is left out first.
std::string progress_text(const Progress& progress, size_t columns = SIZE_MAX);

}  // namespace muzero
