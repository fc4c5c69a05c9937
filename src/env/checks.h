#pragma once

// Checks of an environment's behaviour. A violation of its spaces throws, and a problem that only
// limits a run is returned as a warning.

#include "env/probe.h"

namespace muzero {

/// Runs all the checks of `muzero check`, and returns their warnings.
std::vector<std::string> check_environment(const EnvironmentSource& source,
                                           const ProbeLimits& limits);

/// Runs the checks that take only a few dozen moves, and warns only of what would make a run differ
/// from what its user expects.
std::vector<std::string> check_environment_briefly(const EnvironmentSource& source,
                                                   const ProbeLimits& limits);

/// The result of checking whether clones of a game leak its future random outcomes or its hidden
/// state to a search.
struct LeakCheck {
  /// True if a leak was observed, and false if there is none or the check was inconclusive.
  bool leak_observed = false;
  /// The warning for the user. It is empty if there is no sign of a leak.
  std::string finding;
};

/// Plays random episodes to check a game with discrete actions for such a leak.
LeakCheck check_for_leaks(const EnvironmentSource& source, const ProbeLimits& limits);

/// The result of comparing game states that give the player to move the same observation.
struct LookAlikeCheck {
  /// Whether two such states had different futures, so that the game is partially observable.
  bool differed = false;
  int pairs = 0;
};

/// Finds such states in random play, and compares them. The games must support `clone`.
LookAlikeCheck compare_look_alikes(const EnvironmentSource& source, const ProbeLimits& limits);

}  // namespace muzero
