#pragma once

#include "model/model_spec.h"
#include "replay/episode.h"

namespace muzero {

/// Whether the learner can safely read a stored episode. `samples` is the number of actions sampled
/// at each node, or 0 without sampling.
bool is_valid_episode(const Episode& episode, const ModelSpec& spec, size_t samples);

}  // namespace muzero
