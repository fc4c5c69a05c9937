#pragma once

#include <map>

#include "metrics/resource_usage.h"
#include "run/rounds.h"

namespace muzero {

/// Turns a run's counts and sums into lines of metrics.
class RunMetrics {
 public:
  /// How long the run has trained, over all its resumes.
  double seconds() const { return earlier_seconds_ + stopwatch_.seconds(); }
  void resume_after(double seconds) { earlier_seconds_ = seconds; }

  /// The line to log, with `extras` in it. The sums of `rounds` then start again from zero.
  Scalars take_line(Rounds& rounds, const Scalars& extras);
  /// The latest value of every metric, whichever line last had it.
  Scalars latest(Rounds& rounds) const;

 private:
  Scalars counters(const RunCounts& counts) const;

  Stopwatch stopwatch_;
  ResourceUsage usage_;
  double earlier_seconds_ = 0;
  std::map<std::string, double> last_logged_;
};

}  // namespace muzero
