#pragma once

#include "config/settings.h"

namespace muzero {

/// An estimate, in bytes, of what a run needs once its replay is full.
struct MemoryNeed {
  double weights = 0;  // with gradients, optimiser, packed copies and a checkpoint being written
  double learner = 0;  // a batch and its activations
  double actors = 0;   // trees, latent states and inputs
  double replay = 0;

  double total() const { return weights + learner + actors + replay; }
};

/// What lies on a CUDA device is left out.
MemoryNeed estimate_memory(const Settings& settings, const Network& network);

/// Throws, naming the settings to lower, if the run needs more than `available`.
void require_memory(const MemoryNeed& need, double available);

}  // namespace muzero
