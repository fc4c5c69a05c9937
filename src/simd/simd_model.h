#pragma once

#include "core/thread_pool.h"
#include "model/evaluator.h"
#include "model/model_spec.h"
#include "simd/kernels.h"

namespace muzero {

/// Makes a model that runs on the SIMD kernels. The specification must outlive it, and so must the
/// pool, which it uses to pack weights.
std::unique_ptr<Model> make_simd_model(const ModelSpec& spec, ThreadPool* pool = nullptr,
                                       const Kernels& kernels = default_kernels());

/// The bytes that its packed weights take.
double simd_model_bytes(const ModelSpec& spec);

}  // namespace muzero
