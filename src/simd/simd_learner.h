#pragma once

#include "core/thread_pool.h"
#include "model/learner.h"
#include "simd/kernels.h"

namespace muzero {

/// Learns with hand-written gradients on the evaluator's kernels, from batches of that many rows
/// and moves. Each thread takes some of the rows, so the weights depend on the pool's size, but not
/// on its timing.
std::unique_ptr<Learner> make_simd_learner(const ModelSpec& spec,
                                           const OptimizerSettings& optimizer, int rows, int moves,
                                           ThreadPool& pool,
                                           const Kernels& kernels = default_kernels());

}  // namespace muzero
