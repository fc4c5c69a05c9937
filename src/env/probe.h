#pragma once

#include "core/stop_signal.h"
#include "core/trace.h"
#include "env/environment.h"

namespace muzero {

/// How much trying out an environment may ask of it.
struct ProbeLimits {
  /// False where the environment may not be open twice at once.
  bool several_games = true;
  double seconds = INFINITY;
  const StopSignal* stop = nullptr;
  Stopwatch stopwatch = {};

  bool interrupted() const { return stop != nullptr && stop->interrupted(); }
  bool spent() const { return interrupted() || stopwatch.seconds() >= seconds; }
};

/// The limits for a run of that many games and, if it has a time limit, seconds.
ProbeLimits probe_limits(int games, std::optional<double> seconds, const StopSignal* stop);

/// One game of an environment.
struct Trial {
  explicit Trial(const EnvironmentSource& source, uint64_t seed = 1);

  void reset(uint64_t seed) { environment->reset(0, seed, now); }
  void step(int action) { environment->step({&action, 1}, {&now, 1}); }

  std::unique_ptr<Environment> environment;
  TimeStep now;
};

/// Makes about `moves` random moves, the same ones every time, and shows each position to `see`.
/// Returns how many it made, which is fewer if the limits are spent.
int play_at_random(const EnvironmentSource& source, int moves, const ProbeLimits& limits,
                   const std::function<void(const TimeStep&)>& see);

/// Of the random moves that repeat an earlier observation and action, the share that led elsewhere.
double share_of_surprises(const EnvironmentSource& source, int moves, const ProbeLimits& limits);

}  // namespace muzero
