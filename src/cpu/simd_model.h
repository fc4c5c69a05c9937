#pragma once

#include "core/thread_pool.h"
#include "cpu/kernels.h"
#include "net/evaluator.h"
#include "net/network.h"

namespace muzero {

/// The tuned CPU evaluator. The network must outlive it, and the pool too, which packs weights.
std::unique_ptr<Model> make_simd_model(const Network& network, ThreadPool* pool = nullptr,
                                       const Kernels& kernels = default_kernels());

/// The bytes that its packed weights take.
double simd_model_bytes(const Network& network);

}  // namespace muzero
