#include <ATen/Context.h>
#include <torch/headeronly/version.h>

#include "core/text.h"
#include "muzero/error.h"
#include "torch_learner.h"
#include "torch_model.h"

// From libtorch's stable C interface, which is safe to call whatever the version.
extern "C" uint64_t aoti_torch_abi_version();

namespace muzero {
namespace {

int count_cards() {
  const at::CUDAHooksInterface& cuda = at::detail::getCUDAHooks();
  return cuda.hasCUDA() ? cuda.deviceCount() : 0;
}

void require(const std::string& device) {
  const uint64_t loaded = aoti_torch_abi_version();
  const uint64_t major = loaded >> 56;
  const uint64_t minor = loaded >> 48 & 0xff;
  if (major != TORCH_VERSION_MAJOR || minor != TORCH_VERSION_MINOR) {
    throw Error(fmt::format(
        "muzero was built against PyTorch {}.{}, and {}.{} is installed: build it again",
        TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR, major, minor));
  }
  if (device == "cpu") return;
  const int cards = count_cards();
  if (cards == 0) {
    throw InputError(
        "there is no CUDA device: that needs an NVIDIA card, its driver and a CUDA build of "
        "PyTorch. Use --device cpu");
  }
  if (at::Device(device).index() >= cards)
    throw InputError(fmt::format("there is no CUDA device {}: this machine has {}", device, cards));
  // cuDNN would round float32 to ten bits, far outside what `muzero check` allows.
  at::globalContext().setAllowTF32CuDNN(false);
}

std::vector<float> run_graph(const Graph& graph, const WeightLayout& layout, const Weights& weights,
                             std::span<const float> inputs) {
  const TorchOptions options;
  const TorchScope scope(options, false);
  GraphRunner runner(layout, options, false);
  runner.load(weights);
  return to_vector(runner.run(graph, view_of(inputs).view({-1, graph.input_size}))[0]);
}

}  // namespace
}  // namespace muzero

extern "C" const void* muzero_module() {
  using namespace muzero;
  static const TorchModule module{require, count_cards, make_torch_model, make_torch_learner,
                                  run_graph};
  return &module;
}
