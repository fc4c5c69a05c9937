#include "agent/backends.h"

#include "core/system.h"
#include "simd/simd_learner.h"
#include "simd/simd_model.h"

namespace muzero {
namespace {

bool suits_simd(const Settings& settings) {
  return settings.train.device == "cpu" && settings.train.precision == Precision::float32;
}

}  // namespace

Backend acting_backend(const Settings& settings) {
  if (settings.actor.backend != Backend::automatic) return settings.actor.backend;
  return suits_simd(settings) ? Backend::simd : Backend::torch;
}

Backend learning_backend(const Settings& settings, const ModelSpec& spec) {
  const bool supported = simd_learner_supports(spec);
  if (settings.train.backend == Backend::simd && !supported) {
    throw InputError(
        "the SIMD learner has no batch norm, max-pooling, space-to-depth, value prefix, "
        "projector or learned codes: set train.backend to auto");
  }
  if (settings.train.backend != Backend::automatic) return settings.train.backend;
  return suits_simd(settings) && supported ? Backend::simd : Backend::torch;
}

bool uses_own_threads(Backend backend, const Settings& settings) {
  return backend == Backend::torch && settings.train.device == "cpu";
}

int thread_count(const Settings& settings) {
  return settings.train.threads > 0 ? settings.train.threads : usable_cores();
}

TorchOptions torch_options(const Settings& settings) {
  return {settings.train.device, thread_count(settings),
          settings.train.precision == Precision::bfloat16, settings.actor.cuda_graph};
}

std::unique_ptr<Model> make_model(const Settings& settings, const ModelSpec& spec,
                                  ThreadPool& pool) {
  if (acting_backend(settings) == Backend::simd) return make_simd_model(spec, &pool);
  return load_torch(settings.train.device).make_model(spec, torch_options(settings));
}

std::unique_ptr<Learner> make_learner(const Settings& settings, const ModelSpec& spec,
                                      ThreadPool& pool) {
  if (learning_backend(settings, spec) == Backend::simd) {
    return make_simd_learner(spec, settings.optimizer, settings.train.batch_size,
                             settings.targets.unroll_steps, pool);
  }
  return load_torch(settings.train.device)
      .make_learner(spec, settings.optimizer, torch_options(settings));
}

}  // namespace muzero
