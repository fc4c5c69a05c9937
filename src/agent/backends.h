#pragma once

#include "config/settings.h"
#include "core/thread_pool.h"
#include "model/compute_settings.h"
#include "model/torch_backend.h"

namespace muzero {

struct Kernels;

/// The settings' precision, with `auto` decided by this processor's features.
Precision chosen_precision(const ComputeSettings& compute);
/// The SIMD kernels that work in that precision.
const Kernels& kernels_for(const ComputeSettings& compute);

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

/// Throws if the model has a module layer, and the user's modules were not given.
void require_modules(const ComputeSettings& compute, const ModelSpec& spec);
/// Checks that the user's modules, if there are any, are those that the settings describe, and
/// gives them to the back ends.
void attach_modules(const std::shared_ptr<UserModules>& modules, const Spaces& spaces,
                    Settings& settings);

}  // namespace muzero
