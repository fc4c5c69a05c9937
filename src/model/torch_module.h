#pragma once

#include "model/evaluator.h"
#include "model/learner.h"

namespace muzero {

struct TorchOptions {
  std::string device = "cpu";
  int threads = 1;
  bool bfloat16 = false;
  /// Record the recurrent step once and replay it, where the device can.
  bool cuda_graph = false;
};

/// What the torch module exports. The network must outlive what is made from it.
struct TorchModule {
  /// Throws unless the libtorch that was loaded fits the module and has the device.
  void (*require)(const std::string& device);
  int (*cards)();
  std::unique_ptr<Model> (*make_model)(const ModelSpec&, const TorchOptions&);
  std::unique_ptr<Learner> (*make_learner)(const ModelSpec&, const OptimizerSettings&,
                                           const TorchOptions&);
  /// Runs a graph that takes no action, and returns its first output.
  std::vector<float> (*run_graph)(const Graph&, const WeightLayout&, const Weights&,
                                  std::span<const float> inputs);
};

const TorchModule& load_torch(const std::string& device);

}  // namespace muzero
