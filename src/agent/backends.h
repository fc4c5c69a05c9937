#pragma once

#include "config/settings.h"
#include "model/torch_module.h"

namespace muzero {

// These turn `auto` into a backend, and refuse one that cannot do the job.
Backend acting_backend(const Settings& settings);
Backend learning_backend(const Settings& settings, const ModelSpec& spec);

/// libtorch on the CPU brings threads of its own, so it takes turns with the pool.
bool uses_own_threads(Backend backend, const Settings& settings);

/// The settings' thread count, or every core.
int thread_count(const Settings& settings);

TorchOptions torch_options(const Settings& settings);

/// The network and the pool must outlive what these return.
std::unique_ptr<Model> make_model(const Settings& settings, const ModelSpec& spec,
                                  ThreadPool& pool);
std::unique_ptr<Learner> make_learner(const Settings& settings, const ModelSpec& spec,
                                      ThreadPool& pool);

}  // namespace muzero
