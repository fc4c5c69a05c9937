#include "run/run_limits.h"

#include <algorithm>
#include <cmath>

namespace muzero {
namespace {

/// This much set-up time does not count towards the time limit, so that even the shortest run
/// trains.
constexpr double kFreeSetUpSeconds = 2;
/// How far the last round and the closing evaluation may run past the time limit.
constexpr double kOvertimeSeconds = 5;

}  // namespace

RunLimits::RunLimits(const Settings& settings, const TrainOptions& options) : options_(options) {
  if (!options.env_steps && settings.train.open_ended && options.seconds) return;
  const auto all = static_cast<double>(options.env_steps.value_or(settings.train.env_steps));
  last_step_ = static_cast<int64_t>(std::ceil(options.share * all));
}

void RunLimits::start() {
  time_limit_ = options_.seconds.value_or(INFINITY) +
                std::min(options_.stopwatch.seconds(), kFreeSetUpSeconds);
  options_.stop->cancel_in(time_limit_ + kOvertimeSeconds - options_.stopwatch.seconds());
}

bool RunLimits::out_of_overtime() const {
  return options_.stopwatch.seconds() >= time_limit_ + kOvertimeSeconds;
}

std::optional<Stop> RunLimits::reason_to_stop(int64_t steps, bool reached_return) const {
  if (interrupted()) return Stop::interrupted;
  if (reached_return) return Stop::until;
  if (steps >= last_step_.value_or(INT64_MAX)) return Stop::env_steps;
  if (out_of_time()) return Stop::time;
  return std::nullopt;
}

Progress RunLimits::progress(const RunCounts& counts) {
  const double seconds = options_.stopwatch.seconds();
  const double of_steps =
      static_cast<double>(counts.env_steps) / static_cast<double>(last_step_.value_or(INT64_MAX));
  return {.env_steps = counts.env_steps,
          .done = std::min(std::max(of_steps, seconds / time_limit_), 1.0),
          .seconds_left = time_left_.after_round(counts.env_steps, counts.updates, seconds,
                                                 last_step_, time_limit_)};
}

}  // namespace muzero
