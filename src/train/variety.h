#pragma once

#include "net/evaluator.h"
#include "net/network.h"
#include "replay/replay.h"
#include "train/events.h"

namespace muzero {

/// Metrics of how differently the network sees and answers a few of the replay's positions.
Scalars measure_variety(const Network& network, const Model& model, const Replay& replay,
                        uint64_t seed);

}  // namespace muzero
