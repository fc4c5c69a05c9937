#pragma once

#include "core/thread_pool.h"
#include "cpu/kernels.h"
#include "net/learner.h"

namespace muzero {

/// Batch norm, pooling and space-to-depth are left to libtorch.
bool simd_learner_supports(const Network& network);

/// Learns with hand-written gradients on the evaluator's kernels. Each thread takes some rows of
/// the batch, so the weights depend on the pool's size, but not on its timing.
std::unique_ptr<Learner> make_simd_learner(const Network& network,
                                           const OptimizerSettings& optimizer, int rows,
                                           int unroll_steps, ThreadPool& pool,
                                           const Kernels& kernels = default_kernels());

}  // namespace muzero
