#pragma once

#include "core/thread_pool.h"
#include "model/learner.h"
#include "simd/kernels.h"

namespace muzero {

/// Batch norm, pooling and space-to-depth are left to libtorch.
bool simd_learner_supports(const ModelSpec& spec);

/// Learns with hand-written gradients on the evaluator's kernels. Each thread takes some rows of
/// the batch, so the weights depend on the pool's size, but not on its timing.
std::unique_ptr<Learner> make_simd_learner(const ModelSpec& spec,
                                           const OptimizerSettings& optimizer, int rows,
                                           int unroll_steps, ThreadPool& pool,
                                           const Kernels& kernels = default_kernels());

}  // namespace muzero
