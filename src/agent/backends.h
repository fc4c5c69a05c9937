#pragma once

#include "core/thread_pool.h"
#include "model/compute_settings.h"
#include "model/torch_backend.h"

namespace muzero {

/// If the settings need PyTorch: throws NeedsPyTorch outside Python, and an InputError if PyTorch
/// or the device is missing.
void require_backends(const ComputeSettings& compute);

/// These two make a model and a learner on the back end that the settings choose. The
/// specification and the pool must outlive what they return.
std::unique_ptr<Model> make_model(const ComputeSettings& compute, const ModelSpec& spec,
                                  ThreadPool& pool);
/// The learner takes batches of `rows` rows, each unrolled for `moves` moves.
std::unique_ptr<Learner> make_learner(const ComputeSettings& compute, const ModelSpec& spec,
                                      const OptimizerSettings& optimizer, int rows, int moves,
                                      ThreadPool& pool);

}  // namespace muzero
