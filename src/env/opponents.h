#pragma once

#include "core/stop_signal.h"
#include "env/environment.h"

namespace muzero {

/// Picks a move in one game of a batch. Each thread has its own. An action that is a vector is
/// written to `step`.
using Opponent = std::function<int(const Environment&, int game, TimeStep& step, Random& random)>;

/// The opponent that is the agent itself, in every seat.
inline constexpr const char* kSelfOpponent = "self";

/// Makes the opponent `random`, `perfect` or `mcts:N`. Returns an empty function for any other
/// name, which may be the path of a run.
Opponent scripted_opponent(const std::string& name, const StopSignal* stop = nullptr);

}  // namespace muzero
