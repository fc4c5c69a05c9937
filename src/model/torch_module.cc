#include "model/torch_module.h"

#include <cstdlib>

#include "core/system.h"

namespace muzero {

const TorchModule& load_torch(const std::string& device) {
  static const auto* module = [] {
    // Idle OpenMP threads would spin for long, and take cores from the actors.
    setenv("KMP_BLOCKTIME", "1", 0);
    setenv("GOMP_SPINCOUNT", "20000", 0);
    return static_cast<const TorchModule*>(load_module("torch", "PyTorch 2.11 or later"));
  }();
  module->require(device);
  return *module;
}

}  // namespace muzero
