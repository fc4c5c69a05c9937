#pragma once

#include "metrics/tensorboard.h"
#include "model/evaluator.h"
#include "model/model_spec.h"
#include "replay/replay.h"

namespace muzero {

/// Metrics of how differently the network sees and answers a few of the replay's positions.
Scalars measure_collapse(const ModelSpec& spec, const Model& model, const Replay& replay,
                         uint64_t seed);

}  // namespace muzero
