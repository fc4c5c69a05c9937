#pragma once

#include "model/model_spec.h"
#include "replay/episode.h"

namespace muzero {

/// Whether the learner can safely read a stored episode. `samples` are drawn at each node, or 0.
bool is_valid_episode(const Episode& episode, const ModelSpec& spec, size_t samples);

}  // namespace muzero
