#include "graph_runner.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/group_norm.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/zeros.h>

namespace muzero {
namespace {

constexpr double kStatisticsMomentum = 0.1;

at::Tensor flat(const at::Tensor& x) {
  return x.dim() == 2 ? x : x.permute({0, 2, 3, 1}).reshape({x.size(0), -1});
}

at::Tensor image(const at::Tensor& x, const Shape& shape) {
  return x.dim() == 4
             ? x
             : x.reshape({-1, shape.height, shape.width, shape.channels}).permute({0, 3, 1, 2});
}

/// Vectors have two dimensions and images four.
at::Tensor shaped(const at::Tensor& x, const Shape& shape) {
  return shape.pixels() == 1 ? flat(x) : image(x, shape);
}

at::Tensor with_action(const Graph& graph, const Node& node, const at::Tensor& latent,
                       const at::Tensor& actions) {
  // Continuous actions and learned codes come as rows already.
  at::Tensor code = actions.dim() == 2 ? actions : actions.unsqueeze(1);
  if (node.encoding == ActionEncoding::one_hot && actions.dim() == 1)
    code = code == at::arange(graph.actions, actions.options());
  if (node.encoding == ActionEncoding::board)
    code = code == at::arange(node.shape.pixels(), actions.options()) % graph.actions;
  code = code.to(latent.scalar_type());
  if (latent.dim() == 2) return at::cat({latent, code}, 1);
  const at::Tensor planes = node.encoding == ActionEncoding::board
                                ? code.view({-1, node.shape.height, node.shape.width, 1})
                                : code.view({code.size(0), 1, 1, -1})
                                      .expand({-1, node.shape.height, node.shape.width, -1});
  return at::cat({latent.permute({0, 2, 3, 1}), planes}, 3).permute({0, 3, 1, 2});
}

at::Tensor rescale(const at::Tensor& x) {
  const at::Tensor low = x.amin(1, true);
  return (x - low) / (x.amax(1, true) - low).clamp_min(kLeastRescaleRange);
}

at::Tensor space_to_depth(const Node& node, const at::Tensor& x) {
  return x.permute({0, 2, 3, 1})
      .reshape({x.size(0), node.shape.height, node.kernel, node.shape.width, -1})
      .transpose(2, 3)
      .reshape({x.size(0), -1});
}

at::Tensor activate(const Node& node, const at::Tensor& x) {
  // These operations do not need their output for their own gradient.
  const bool in_place =
      node.op == Op::batch_norm || node.op == Op::add || (node.is_linear() && !x.is_view());
  switch (node.activation) {
    case Activation::relu:
      return in_place ? x.relu_() : x.relu();
    case Activation::leaky_relu:
      return at::leaky_relu(x, node.slope);
    case Activation::tanh:
      return x.tanh();
    case Activation::none:
      break;
  }
  return x;
}

}  // namespace

GraphRunner::GraphRunner(const WeightLayout& layout, const TorchOptions& options, bool training)
    : device_(options.device == "cuda" ? "cuda:0" : options.device),
      linear_type_(options.bfloat16 ? at::kBFloat16 : at::kFloat),
      training_(training),
      parameters_(at::zeros({layout.parameters}, at::TensorOptions(at::kFloat).device(device_))),
      statistics_(at::zeros({layout.statistics}, parameters_.options())),
      lowered_(training ? parameters_ : parameters_.to(linear_type_)) {
  for (const TensorInfo& tensor : layout.tensors) {
    if (!tensor.trainable()) continue;
    const at::Tensor& storage = tensor.role == Role::weight ? lowered_ : parameters_;
    leaves_.push_back(storage.narrow(0, tensor.offset, tensor.size())
                          .view(tensor.shape)
                          .detach()
                          .requires_grad_(training));
    by_offset_[tensor.offset] = leaves_.back();
  }
}

void GraphRunner::load(const Weights& weights) {
  if (!weights.parameters.empty()) parameters_.copy_(view_of(weights.parameters));
  if (!weights.statistics.empty()) statistics_.copy_(view_of(weights.statistics));
  if (!lowered_.is_same(parameters_)) lowered_.copy_(parameters_);
  wait_for_current_stream(device_);
}

at::Tensor GraphRunner::parameter(int64_t offset) const {
  return offset == kNoTensor ? at::Tensor() : by_offset_.at(offset);
}

at::Tensor GraphRunner::linear(const Node& node, const at::Tensor& in) const {
  const at::Tensor weight = parameter(node.weight).to(linear_type_);
  const at::Tensor bias =
      node.bias == kNoTensor ? at::Tensor() : parameter(node.bias).to(linear_type_);
  if (node.op == Op::dense) return at::linear(flat(in).to(linear_type_), weight, bias);
  return at::conv2d(in.to(linear_type_), weight.permute({0, 3, 1, 2}), bias,
                    {node.stride, node.stride}, {node.padding, node.padding});
}

at::Tensor GraphRunner::apply(const Graph& graph, const Node& node,
                              const std::vector<at::Tensor>& values, const at::Tensor& rows,
                              const at::Tensor& actions) const {
  const at::Tensor& in = node.inputs.empty() ? rows : values[node.inputs[0]];
  const int channels = node.shape.channels;
  switch (node.op) {
    case Op::input:
      return node.shape.size() == graph.input_size
                 ? rows
                 : rows.narrow(1, node.row_offset, node.shape.size());
    case Op::with_action:
      return with_action(graph, node, in, actions);
    case Op::lstm_cell: {
      const std::vector<at::Tensor> gates = in.to(at::kFloat).chunk(4, 1);
      return gates[1].sigmoid() * values[node.inputs[1]] + gates[0].sigmoid() * gates[2].tanh();
    }
    case Op::lstm_output:
      return in.to(at::kFloat).chunk(4, 1)[3].sigmoid() * values[node.inputs[1]].tanh();
    case Op::dense:
    case Op::conv:
      return linear(node, in);
    case Op::batch_norm:
      return at::batch_norm(in, parameter(node.weight), parameter(node.bias),
                            statistics_.narrow(0, node.mean, channels),
                            statistics_.narrow(0, node.variance, channels), training_,
                            kStatisticsMomentum, kNormEpsilon, true);
    case Op::layer_norm:
      if (in.dim() == 2)
        return at::layer_norm(in.to(at::kFloat), {channels}, parameter(node.weight),
                              parameter(node.bias), kNormEpsilon);
      return at::group_norm(in.to(at::kFloat), 1, parameter(node.weight), parameter(node.bias),
                            kNormEpsilon);
    case Op::rescale:
      return rescale(flat(in).to(at::kFloat));
    case Op::max_pool:
      return at::max_pool2d(image(in, graph.input_shape(node)), node.kernel, node.stride,
                            node.padding);
    case Op::avg_pool:
      return at::avg_pool2d(image(in, graph.input_shape(node)), node.kernel, node.stride,
                            node.padding);
    case Op::space_to_depth:
      return space_to_depth(node, image(in, graph.input_shape(node)));
    case Op::add:
      return in + values[node.inputs[1]];
    case Op::concat: {
      std::vector<at::Tensor> parts;
      parts.reserve(node.inputs.size());
      for (const int part : node.inputs)
        parts.push_back(node.shape.pixels() == 1 ? flat(values[part]) : values[part]);
      return at::cat(parts, 1);
    }
    case Op::identity:
      break;
  }
  return in;
}

std::vector<at::Tensor> GraphRunner::run(const Graph& graph, const at::Tensor& rows,
                                         const at::Tensor& actions) const {
  std::vector<int> readers(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    for (const int input : node.inputs) ++readers[input];
  }
  for (const int output : graph.outputs) ++readers[output];

  std::vector<at::Tensor> values;
  for (const Node& node : graph.nodes) {
    values.push_back(shaped(activate(node, apply(graph, node, values, rows, actions)), node.shape));
    for (const int input : node.inputs) {
      if (--readers[input] == 0) values[input].reset();
    }
  }
  std::vector<at::Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const int output : graph.outputs) outputs.push_back(flat(values[output]).to(at::kFloat));
  return outputs;
}

}  // namespace muzero
