#pragma once

#include "metrics/tensorboard.h"
#include "model/evaluator.h"
#include "model/model_spec.h"
#include "replay/replay.h"

namespace muzero {

/// Measures whether the latent states or the policy have collapsed, on a few positions from the
/// replay.
Scalars measure_collapse(const ModelSpec& spec, const Model& model, const Replay& replay,
                         uint64_t seed);

}  // namespace muzero
