#pragma once

#include "env/environment.h"

namespace muzero {

/// Makes about `moves` random moves, the same ones every time, and shows each position to `see`.
void play_at_random(const EnvironmentSource& source, int moves,
                    const std::function<void(const TimeStep&)>& see);

/// Of the random moves that repeat an earlier observation and action, the share that led elsewhere.
double share_of_surprises(const EnvironmentSource& source, int moves);

/// Tries an environment out. What breaks its spaces throws, and what only limits a run is returned.
std::vector<std::string> examine(const EnvironmentSource& source);

}  // namespace muzero
