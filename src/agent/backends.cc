#include "agent/backends.h"

#include "simd/simd_learner.h"
#include "simd/simd_model.h"

namespace muzero {
namespace {

TorchOptions torch_options(const ComputeSettings& compute) {
  return {compute.device, compute.thread_count(), compute.precision == Precision::bfloat16,
          compute.cuda_graph};
}

}  // namespace

void require_backends(const ComputeSettings& compute) {
  if (compute.needs_torch()) torch_backend().require_device(compute.device);
}

std::unique_ptr<Model> make_model(const ComputeSettings& compute, const ModelSpec& spec,
                                  ThreadPool& pool) {
  if (compute.acts_with_torch()) return torch_backend().make_model(spec, torch_options(compute));
  return make_simd_model(spec, &pool);
}

std::unique_ptr<Learner> make_learner(const ComputeSettings& compute, const ModelSpec& spec,
                                      const OptimizerSettings& optimizer, int rows, int moves,
                                      ThreadPool& pool) {
  if (compute.learns_with_torch())
    return torch_backend().make_learner(spec, optimizer, moves, torch_options(compute));
  return make_simd_learner(spec, optimizer, rows, moves, pool);
}

}  // namespace muzero
