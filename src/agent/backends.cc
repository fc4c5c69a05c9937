#include "agent/backends.h"

#include <fmt/ranges.h>

#include "core/text.h"
#include "simd/simd_learner.h"
#include "simd/simd_model.h"

namespace muzero {
namespace {

TorchOptions torch_options(const ComputeSettings& compute, bool cuda_graph) {
  return {compute.device, compute.thread_count(), compute.precision == Precision::bfloat16,
          cuda_graph, compute.modules.get()};
}

std::string tensor_text(const std::vector<ModuleTensor>& tensors, const std::string& name) {
  const auto found = std::ranges::find(tensors, name, &ModuleTensor::name);
  if (found == tensors.end()) return "absent";
  return fmt::format("a {} of shape [{}]", kTensorKindNames[static_cast<size_t>(found->kind)],
                     fmt::join(found->shape, ", "));
}

void require_same_module(const std::string& function, const Layer& given, const Layer& trained) {
  for (const Layer* layer : {&given, &trained}) {
    for (const ModuleTensor& tensor : layer->tensors) {
      const std::string now = tensor_text(given.tensors, tensor.name);
      const std::string before = tensor_text(trained.tensors, tensor.name);
      if (now == before) continue;
      throw InputError(
          fmt::format("networks['{}'] is not the module that was trained: its {} is {}, and was {}",
                      function, tensor.name, now, before));
    }
  }
  if (shape_of(given).size() == shape_of(trained).size()) return;
  throw InputError(fmt::format("networks['{}'] gives {} values, and the trained module gave {}",
                               function, shape_of(given).size(), shape_of(trained).size()));
}

[[noreturn]] void ask_for_module(const std::string& function) {
  throw InputError(fmt::format(
      "this agent's {0} is a PyTorch module of your own, and a run stores no code: in Python, give "
      "it again with networks={{'{0}': …}}",
      function));
}

}  // namespace

Precision chosen_precision(const ComputeSettings& compute) {
  if (compute.precision == Precision::automatic) {
    const bool gains = !compute.uses_torch() && default_kernels().has_fast_int16;
    return gains ? Precision::int16 : Precision::float32;
  }
  // PyTorch has no int16 products.
  const bool is_all_torch = compute.acts_with_torch() && compute.learns_with_torch();
  return compute.precision == Precision::int16 && is_all_torch ? Precision::float32
                                                               : compute.precision;
}

const Kernels& kernels_for(const ComputeSettings& compute) {
  const Kernels& kernels = default_kernels();
  return chosen_precision(compute) == Precision::int16 ? in_int16(kernels) : kernels;
}

void require_backends(const ComputeSettings& compute) {
  if (compute.needs_torch()) torch_backend().require_device(compute.device);
}

void require_modules(const ComputeSettings& compute, const ModelSpec& spec) {
  if (compute.modules) return;
  for (const Graph* graph : spec.graphs()) {
    if (std::ranges::count(graph->nodes, Op::module, &Node::op) > 0) ask_for_module(graph->name);
  }
}

void attach_modules(const std::shared_ptr<UserModules>& modules, const Spaces& spaces,
                    Settings& settings) {
  if (!modules) return;
  const NetworkSettings& network = settings.network;
  const std::map<std::string, Layer> trained = module_layers(network);
  for (const char* function : {"representation", "dynamics", "prediction"}) {
    if (trained.contains(function) && !modules->has(function)) ask_for_module(function);
    if (trained.contains(function) || !modules->has(function)) continue;
    throw InputError(
        fmt::format("this agent's {} is muzero's own: leave it out of networks=", function));
  }
  const InputLayout observation(spaces, network);
  const UserModules::Description given = modules->describe(
      {spaces, observation, latent_shape(network, spaces), false, action_size(network, spaces)});
  for (const auto& [function, layer] : trained)
    require_same_module(function, given.layers.at(function), layer);
  settings.compute.modules = modules;
}

std::unique_ptr<Model> make_model(const ComputeSettings& compute, const ModelSpec& spec,
                                  ThreadPool& pool) {
  require_modules(compute, spec);
  if (compute.acts_with_torch())
    return torch_backend().make_model(spec, torch_options(compute, compute.cuda_graph));
  return make_simd_model(spec, &pool, kernels_for(compute));
}

std::unique_ptr<Learner> make_learner(const ComputeSettings& compute, const ModelSpec& spec,
                                      const OptimizerSettings& optimizer, int rows, int moves,
                                      ThreadPool& pool) {
  require_modules(compute, spec);
  if (compute.learns_with_torch()) {
    return torch_backend().make_learner(spec, optimizer, moves,
                                        torch_options(compute, compute.learner_cuda_graph));
  }
  return make_simd_learner(spec, optimizer, rows, moves, pool, kernels_for(compute));
}

}  // namespace muzero
