#pragma once

#include "config/settings.h"
#include "env/probe.h"

namespace muzero {

/// An estimate, in bytes, of a run's peak: a checkpoint once its replay is full.
struct MemoryNeed {
  double weights = 0;  // with gradients, optimiser, packed copies and a checkpoint being written
  double learner = 0;  // a batch and its activations
  double actors = 0;   // trees, latent states and inputs
  double replay = 0;
  double checkpoint = 0;  // copies of the part of the replay that is being written
  double evaluation = 0;  // the searches of evaluation and reanalysis
  double program = 0;     // the engine, PyTorch and Python themselves

  double total() const {
    return weights + learner + actors + replay + checkpoint + evaluation + program;
  }
};

/// What an environment's episodes take in the replay.
struct EpisodeSizes {
  double compression = 1;    // a frame's stored bytes over its raw ones
  double ends_per_move = 0;  // one over an episode's length
};

/// Measures the sizes on a few hundred random moves.
EpisodeSizes measure_episodes(const EnvironmentSource& source, const ProbeLimits& limits);

/// Estimates a run's peak memory, leaving out GPU memory and the games of the user's own
/// environment.
MemoryNeed estimate_memory(const Settings& settings, const ModelSpec& spec,
                           const EpisodeSizes& sizes = {});

/// Throws, naming the settings to lower, if the run needs more than `available`.
void require_memory(const MemoryNeed& need, double available);

/// Throws if this process, alone or as a job's first rank, has too little memory for the run.
void require_memory_to_train(const Settings& settings, const ModelSpec& spec,
                             const EnvironmentSource& source, const ProbeLimits& limits,
                             bool as_rank);

}  // namespace muzero
