#pragma once

#include "core/stop_signal.h"
#include "core/trace.h"
#include "env/environment.h"

namespace muzero {

/// Limits on probing, which is playing an environment at random to learn about it.
struct ProbeLimits {
  /// False if only one instance of the environment may be open at a time.
  bool allows_several_instances = true;
  double seconds = INFINITY;
  const StopSignal* stop = nullptr;
  Stopwatch stopwatch = {};

  bool interrupted() const { return stop != nullptr && stop->interrupted(); }
  bool spent() const { return interrupted() || stopwatch.seconds() >= seconds; }
};

/// The probing limits for a run with that many parallel games and, if it has one, that time limit.
ProbeLimits probe_limits(int games, std::optional<double> seconds, const StopSignal* stop);

/// A batch of one game, already reset, together with its current time step.
struct ProbeGame {
  explicit ProbeGame(const EnvironmentSource& source, uint64_t seed = 1);

  void reset(uint64_t seed) { environment->reset(0, seed, now); }
  void step(int action) { environment->step({&action, 1}, {&now, 1}); }

  std::unique_ptr<Environment> environment;
  TimeStep now;
};

/// Makes about `moves` random moves, the same ones every time, and passes each time step to
/// `on_step`. Returns how many it made, which is fewer if it runs out of time or is interrupted.
int play_at_random(const EnvironmentSource& source, int moves, const ProbeLimits& limits,
                   const std::function<void(const TimeStep&)>& on_step);

/// A time step of random play, and how it came about.
struct RandomStep {
  int game;
  /// kNoAction at an episode's start. A continuous action is in the time step.
  int action;
  const TimeStep& now;
};
/// Like `play_at_random`, but also tells `on_step` which game stepped, and with which action.
int follow_random_play(const EnvironmentSource& source, int moves, const ProbeLimits& limits,
                       const std::function<void(const RandomStep&)>& on_step);

}  // namespace muzero
