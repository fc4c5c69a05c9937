#pragma once

// Trying an environment out. What breaks its spaces throws, and what only limits a run is returned.

#include "env/probe.h"

namespace muzero {

/// All that `muzero check` says of an environment.
std::vector<std::string> examine(const EnvironmentSource& source, const ProbeLimits& limits);

/// In a few dozen moves: what would make a run differ from what its user expects.
std::vector<std::string> examine_briefly(const EnvironmentSource& source,
                                         const ProbeLimits& limits);

/// Whether copies of a game know what luck its episode will have.
struct Foreknowledge {
  bool proven = false;
  /// Empty where there is no sign of it.
  std::string finding;
};
Foreknowledge find_foreknowledge(const EnvironmentSource& source, const ProbeLimits& limits);

}  // namespace muzero
