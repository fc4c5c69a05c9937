#include "description.h"

#include "core/extras.h"
#include "user_modules.h"

namespace muzero::python {
namespace {

using namespace nb::literals;

nb::object description_class(const char* name) {
  return nb::module_::import_("muzero._torch.description").attr(name);
}

template <class Range, class Describe>
nb::list list_of(const Range& items, const Describe& describe_item) {
  nb::list list;
  for (const auto& item : items) list.append(describe_item(item));
  return list;
}

/// None in place of a negative number.
std::optional<int> if_present(int number) {
  return number >= 0 ? std::optional(number) : std::nullopt;
}

nb::object describe_tensor(const TensorInfo& tensor) {
  return description_class("TensorInfo")(tensor.name, tensor.shape, tensor.offset,
                                         tensor.trainable(), tensor.is_hidden_matrix());
}

nb::dict describe_tensors(const Node& node, const WeightLayout& layout) {
  nb::dict tensors;
  const auto add = [&](const char* name, int64_t offset, bool trainable) {
    if (offset == kNoTensor) return;
    const auto tensor = std::ranges::find_if(layout.tensors, [&](const TensorInfo& info) {
      return info.offset == offset && info.trainable() == trainable;
    });
    tensors[name] = describe_tensor(*tensor);
  };
  add("weight", node.weight, true);
  add("bias", node.bias, true);
  add("running_mean", node.mean, false);
  add("running_var", node.variance, false);
  if (node.support.adaptive()) add("target_statistics", node.support.statistics, false);
  return tensors;
}

nb::object describe_node(const Node& node, const Graph& graph, const WeightLayout& layout) {
  const Support& support = node.support;
  return description_class("Node")(
      "op"_a = name_of(node.op), "inputs"_a = node.inputs, "shape"_a = describe(node.shape),
      "activation"_a = kActivationNames[static_cast<size_t>(node.activation)],
      "slope"_a = node.slope, "kernel"_a = node.kernel, "stride"_a = node.stride,
      "padding"_a = node.padding, "operand"_a = if_present(node.operand),
      "row_offset"_a = node.row_offset, "heads"_a = node.heads, "constant"_a = node.constant,
      "support"_a = description_class("Support")(support.bins, support.limit, support.lowest()),
      "encoding"_a = kActionEncodingNames[static_cast<size_t>(node.encoding)],
      "actions"_a = graph.actions, "tensors"_a = describe_tensors(node, layout),
      "function"_a = graph.name);
}

nb::object describe_block(const Block& block) {
  return description_class("Block")(if_present(block.call), block.index, block.step);
}

nb::object describe_argument(const Argument& argument) {
  return description_class("Argument")(list_of(argument.blocks, describe_block),
                                       argument.gradient_scale);
}

nb::object describe_loss(const LossTerm& term) {
  return description_class("LossTerm")(term.call, list_of(term.weights, describe_block),
                                       term.scale);
}

}  // namespace

nb::object torch_module(const char* name) {
  const nb::module_ loader = nb::module_::import_("muzero._torch.loader");
  if (!nb::cast<bool>(loader.attr("is_installed")())) {
    throw MissingExtra("torch",
                       "a CUDA device, bfloat16, the torch back end and to_torch() need PyTorch");
  }
  return loader.attr("load")(name);
}

nb::object describe(const Shape& shape) {
  return description_class("Shape")(shape.height, shape.width, shape.channels);
}

nb::object describe(const InputLayout& layout) {
  nb::list parts;
  for (size_t i = 0; i < layout.stacks().size(); ++i) {
    parts.append(description_class("InputPart")(
        "in_bytes"_a = layout.spaces().observation[i].type == DataType::uint8,
        "images"_a = layout.stacks()[i].images, "image"_a = describe(layout.stacks()[i].image),
        "mean"_a = layout.scalings()[i].mean, "scale"_a = layout.scalings()[i].scale,
        "shape"_a = describe(layout.shapes()[i])));
  }
  return description_class("InputLayout")(parts, layout.history(), layout.takes_differences(),
                                          layout.has_action_planes(), layout.spaces().actions);
}

nb::object describe(const Graph& graph, const WeightLayout& layout) {
  return description_class("Graph")(
      list_of(graph.nodes, [&](const Node& node) { return describe_node(node, graph, layout); }),
      graph.outputs,
      list_of(graph.operands, [](const Operand& operand) { return operand.differentiable; }));
}

nb::object describe(const WeightLayout& layout) {
  return description_class("Layout")(list_of(layout.tensors, describe_tensor));
}

nb::object describe(const ModelSpec& spec) {
  const WeightLayout& layout = spec.layout;
  return description_class("ModelSpec")(
      "layout"_a = describe(layout), "representation"_a = describe(spec.representation, layout),
      "dynamics"_a = describe(spec.dynamics, layout),
      "search_reward"_a = describe(spec.search_reward, layout),
      "search_prediction"_a = describe(spec.search_prediction, layout),
      "input"_a = describe(spec.input), "latent_size"_a = spec.latent().size(),
      "memory_size"_a = spec.memory_size(), "policy_width"_a = spec.policy_width(),
      "value_width"_a = spec.value_width, "learns_model"_a = spec.learns_model,
      "action_dimensions"_a = spec.actions.encoded_size(), "real_rules"_a = spec.real_rules(),
      "prefix_horizon"_a = spec.prefix_horizon);
}

nb::object describe(const Unroll& unroll) {
  const WeightLayout& layout = unroll.spec.layout;
  std::vector observation_columns{unroll.spec.observation_column};
  if (const std::optional<int> next = unroll.spec.next_observation_column)
    observation_columns.push_back(*next);
  const auto describe_call = [&](const Call& call) {
    return description_class("Call")(describe(*call.graph, layout),
                                     list_of(call.arguments, describe_argument),
                                     call.with_gradient);
  };
  return description_class("Unroll")(
      describe(layout), list_of(unroll.calls, describe_call), list_of(unroll.losses, describe_loss),
      describe_block(unroll.root_values), describe(unroll.spec.input), observation_columns);
}

nb::object describe(const TorchOptions& options) {
  return description_class("TorchOptions")(
      "device"_a = options.device, "threads"_a = options.threads, "bfloat16"_a = options.bfloat16,
      "cuda_graph"_a = options.cuda_graph, "modules"_a = python_object_of(options.modules));
}

nb::object describe(const OptimizerSettings& optimizer) {
  const OptimizerStep step = optimizer.step(1, 1, 0);
  return description_class("OptimizerSettings")("adam"_a = step.adam, "muon"_a = step.muon_rate > 0,
                                                "clip_norm"_a = optimizer.clip_norm,
                                                "penalty"_a = step.penalty, "beta1"_a = step.beta1,
                                                "beta2"_a = step.beta2, "epsilon"_a = step.epsilon);
}

nb::object describe(const OptimizerStep& step) {
  return description_class("StepSizes")("rate"_a = step.rate, "shrink"_a = step.shrink,
                                        "second_correction"_a = step.second_correction,
                                        "muon_rate"_a = step.muon_rate);
}

nb::object borrowed_array(std::span<const float> values, std::vector<size_t> shape) {
  if (shape.empty()) shape = {values.size()};
  // PyTorch warns of an array that is marked read-only.
  return nb::ndarray<nb::numpy, float>(const_cast<float*>(values.data()), shape.size(),
                                       shape.data())
      .cast(nb::rv_policy::reference);
}

std::vector<float> copy_of(const nb::object& array) {
  const auto floats = nb::cast<nb::ndarray<const float, nb::c_contig, nb::device::cpu>>(array);
  return {floats.data(), floats.data() + floats.size()};
}

}  // namespace muzero::python
