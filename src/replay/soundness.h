#pragma once

#include "net/network.h"
#include "replay/episode.h"

namespace muzero {

/// Whether the learner can safely read a stored episode. `samples` are drawn at each node, or 0.
bool is_sound(const Episode& episode, const Network& network, size_t samples);

}  // namespace muzero
