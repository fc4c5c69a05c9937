#pragma once

#include <unordered_map>

#include "device.h"

namespace muzero {

/// Flat weights on a device, and the means to run graphs with them. Rows go in and come out flat,
/// in float32; inside, images are channels-last.
class GraphRunner {
 public:
  /// In training, every parameter is a leaf of autograd, and batch norm uses the batch.
  GraphRunner(const WeightLayout& layout, const TorchOptions& options, bool training);

  /// In place, so that a recorded CUDA graph sees the new weights.
  void load(const Weights& weights);
  Weights weights() const { return {to_vector(parameters_), to_vector(statistics_)}; }

  std::vector<at::Tensor> run(const Graph& graph, const at::Tensor& rows,
                              const at::Tensor& actions = {}) const;

  const at::Device& device() const { return device_; }
  const at::Tensor& flat_parameters() const { return parameters_; }
  const at::Tensor& flat_statistics() const { return statistics_; }
  /// In the layout's order and shapes.
  const std::vector<at::Tensor>& leaves() const { return leaves_; }

 private:
  at::Tensor apply(const Graph& graph, const Node& node, const std::vector<at::Tensor>& values,
                   const at::Tensor& rows, const at::Tensor& actions) const;
  at::Tensor parameter(int64_t offset) const;
  at::Tensor linear(const Node& node, const at::Tensor& in) const;

  at::Device device_;
  at::ScalarType linear_type_;
  bool training_;
  at::Tensor parameters_, statistics_;
  at::Tensor lowered_;  // the parameters in the linear layers' type, for inference
  std::vector<at::Tensor> leaves_;
  std::unordered_map<int64_t, at::Tensor> by_offset_;
};

}  // namespace muzero
