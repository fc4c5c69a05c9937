#pragma once

#include "run/train.h"

namespace muzero {

/// The steps, the time and the interruption that end a run.
class RunLimits {
 public:
  /// The options must outlive it.
  RunLimits(const Settings& settings, const TrainOptions& options);

  /// Fixes the time limit. Call it once the run is set up.
  void start();
  bool interrupted() const { return options_.stop->interrupted(); }
  bool out_of_time() const { return options_.stopwatch.seconds() >= time_limit_; }
  /// Whether the few seconds that the closing evaluation may take beyond the limit have gone too.
  bool out_of_overtime() const;
  std::optional<Stop> reason_to_stop(int64_t steps, bool reached_return) const;
  /// How much of the run is done, and how long the rest will take. Call it after each round.
  Progress progress(const RunCounts& counts);

 private:
  const TrainOptions& options_;
  std::optional<int64_t> last_step_;  // nothing if only the time limits the run
  double time_limit_ = INFINITY;      // on the options' stopwatch
  TimeLeft time_left_;
};

}  // namespace muzero
