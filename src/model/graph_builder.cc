#include "model/graph_builder.h"

#include <algorithm>
#include <numbers>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero {
namespace {

constexpr size_t kMostNodes = 10'000;
constexpr double kDefaultSlope = 0.1;

/// The graph with these outputs, and with only the nodes that they need.
Graph without_unused_nodes(Graph graph, const std::vector<int>& outputs) {
  std::vector<bool> needed(graph.nodes.size());
  for (const int output : outputs) needed[output] = true;
  for (size_t i = needed.size(); i-- > 0;) {
    if (!needed[i]) continue;
    for (const int input : graph.nodes[i].inputs) needed[input] = true;
  }
  std::vector<Node> kept;
  std::vector<int> new_number(needed.size());
  for (size_t i = 0; i < needed.size(); ++i) {
    if (!needed[i] && graph.nodes[i].op != Op::input) continue;
    new_number[i] = static_cast<int>(kept.size());
    for (int& input : kept.emplace_back(graph.nodes[i]).inputs) input = new_number[input];
  }
  graph.nodes = std::move(kept);
  graph.outputs.clear();
  for (const int output : outputs) graph.outputs.push_back(new_number[output]);
  return graph;
}

}  // namespace

float gain_before(Activation activation) {
  const bool halves = activation == Activation::relu || activation == Activation::leaky_relu;
  return halves ? std::numbers::sqrt2_v<float> : 1;
}

GraphBuilder::GraphBuilder(std::string name, WeightLayout* layout)
    : layout_(layout), error_context_(name) {
  graph_.name = std::move(name);
}

GraphBuilder::GraphBuilder(Graph finished)
    : graph_(std::move(finished)),
      error_context_(graph_.name),
      first_own_node_(static_cast<int>(graph_.nodes.size())),
      continues_(true) {}

int GraphBuilder::add_operand(bool differentiable) {
  graph_.operands.push_back({0, differentiable});
  return static_cast<int>(graph_.operands.size()) - 1;
}

int GraphBuilder::input(int operand, const std::string& name, Shape shape) {
  const int node = append({.op = Op::input,
                           .shape = checked_shape(shape.height, shape.width, shape.channels),
                           .operand = operand,
                           .row_offset = graph_.operands[operand].size});
  graph_.operands[operand].size += shape.size();
  return names_[name] = node;
}

int GraphBuilder::constant(float value, int size) {
  return append({.op = Op::constant, .shape = {1, 1, size}, .constant = value});
}

int GraphBuilder::with_action(int source, int actions, ActionEncoding encoding) {
  const Shape in = shape(source);
  graph_.actions = actions;
  const bool on_board = encoding == ActionEncoding::board;
  if (on_board && actions < in.pixels() && actions != in.width) {
    fail(
        fmt::format("network.action_encoding = board needs an action for each cell or each column "
                    "of the latent, which is {}, and there are {}",
                    in.text(), actions));
  }
  if (on_board && actions >= 2 * in.pixels()) {
    // Each cell's actions are numbered consecutively, so the one-hot action reshapes into planes.
    const int one_hot = with_action(constant(0), actions, ActionEncoding::one_hot);
    const int planes = slice(one_hot, 1, {in.height, in.width, actions / in.pixels()});
    return names_[kLatentAndAction] = concatenate({source, planes});
  }
  const int planes = on_board || encoding == ActionEncoding::index ? 1 : actions;
  const int operand = add_operand(false);
  graph_.operands[operand].size = encoding == ActionEncoding::vector ? actions : 1;
  return names_[kLatentAndAction] =
             append({.op = Op::with_action,
                     .inputs = {source},
                     .shape = checked_shape(in.height, in.width, in.channels + planes),
                     .operand = operand,
                     .encoding = encoding});
}

int GraphBuilder::layers(const std::string& setting, const Layers& layers, int source) {
  int number = 0;
  for (const Layer& described : layers) {
    error_context_ = fmt::format("{}, layer {} ({})", setting, ++number, described.type);
    std::vector<int> sources;
    for (const std::string& name : described.from) sources.push_back(named(name, error_context_));
    if (sources.empty()) sources = {source};
    const LayerType& type = layer_types().at(described.type);
    const bool joins = type.joins;
    if (joins && sources.size() == 1) sources.insert(sources.begin(), source);
    if (joins && described.from.empty()) fail("'from' must name what to join");
    if (!joins && sources.size() > 1) fail("'from' takes one name here; join several with concat");

    for (int i = 0; i < described.repeat.value_or(1); ++i) {
      first_own_node_ = static_cast<int>(graph_.nodes.size());
      source = type.build(*this, described, sources);
      sources = {source};
    }
    if (!described.name.empty() && !names_.emplace(described.name, source).second) {
      fail(fmt::format("the name '{}' is already taken", described.name));
    }
  }
  error_context_ = setting;
  return source;
}

int GraphBuilder::linear(Op op, const Layer& layer, int source, int units, float gain) {
  const Shape in = shape(source);
  const Norm norm = layer.norm.value_or(Norm::none);
  Node node{op, {source}, {1, 1, units}};
  std::vector<int64_t> weight_shape{units, in.size()};
  if (op == Op::conv) {
    if (in.pixels() == 1)
      fail(fmt::format("it needs an image, and gets a vector of {}", in.text()));
    node.kernel = layer.kernel.value_or(3);
    node.stride = layer.stride.value_or(1);
    node.padding = layer.padding.value_or((node.kernel - 1) / 2);
    node.shape = window_output_shape(node, in, units);
    weight_shape = {units, node.kernel, node.kernel,
                    checked_shape(node.kernel, node.kernel, in.channels).channels};
  }
  node.weight = reserve(node, "weight", weight_shape, Role::weight, gain);
  if (const Node& before = graph_.nodes[source]; before.op == Op::with_action &&
                                                 before.encoding != ActionEncoding::index &&
                                                 before.encoding != ActionEncoding::board) {
    layout_->tensors.back().channels = in.channels;
    layout_->tensors.back().action_channels = graph_.actions;
  }
  if (layer.bias.value_or(norm != Norm::batch))
    node.bias = reserve(node, "bias", {units}, Role::bias);
  const int result = append(node);
  if (norm == Norm::none) return result;
  return normalize(norm == Norm::batch ? Op::batch_norm : Op::layer_norm, result);
}

int GraphBuilder::normalize(Op op, int source) {
  Node node{op, {source}, shape(source)};
  const std::vector<int64_t> channels{node.shape.channels};
  node.weight = reserve(node, "weight", channels, Role::scale);
  node.bias = reserve(node, "bias", channels, Role::bias);
  if (op == Op::batch_norm) {
    node.mean = reserve(node, "running_mean", channels, Role::running_mean);
    node.variance = reserve(node, "running_var", channels, Role::running_variance);
  }
  return append(node);
}

int GraphBuilder::standardize(int input, const std::string& name) {
  Node node{Op::standardize, {input}, shape(input)};
  const std::vector<int64_t> channels{node.shape.channels};
  node.mean = reserve(node, "running_mean", channels, Role::running_mean);
  node.variance = reserve(node, "running_var", channels, Role::running_variance);
  return names_[name] = append(node);
}

int GraphBuilder::window(Op op, const Layer& layer, int source) {
  const Shape in = shape(source);
  Node node{op, {source}};
  node.kernel = layer.kernel.value_or(2);
  node.stride = layer.stride.value_or(node.kernel);
  node.padding = layer.padding.value_or(0);
  if (2 * node.padding > node.kernel) fail("'padding' may be at most half of 'kernel'");
  int64_t channels = in.channels;
  if (op == Op::space_to_depth) {
    if (in.height % node.kernel != 0 || in.width % node.kernel != 0) {
      fail(fmt::format("blocks of {} do not divide its input of {}", node.kernel, in.text()));
    }
    channels *= int64_t{node.kernel} * node.kernel;
  }
  node.shape = window_output_shape(node, in, channels);
  return append(node);
}

int GraphBuilder::add(std::vector<int> sources) {
  const auto spread_over = [&](int vector, Shape image) {
    const bool spreads = image.pixels() > 1 && shape(vector) == Shape{1, 1, image.channels};
    return spreads ? append({Op::broadcast, {vector}, image}) : vector;
  };
  int sum = sources[0];
  for (size_t i = 1; i < sources.size(); ++i) {
    const int term = spread_over(sources[i], shape(sum));
    sum = spread_over(sum, shape(term));
    if (shape(term) != shape(sum))
      fail(fmt::format("it cannot add {} and {}", shape(sum).text(), shape(term).text()));
    sum = append({Op::add, {sum, term}, shape(sum)});
  }
  return sum;
}

int GraphBuilder::slice(int source, int first, Shape shape) {
  return append({.op = Op::slice, .inputs = {source}, .shape = shape, .row_offset = first});
}

int GraphBuilder::pixel_mean(int source) {
  return append({Op::pixel_mean, {source}, {1, 1, shape(source).channels}});
}

int GraphBuilder::concatenate(std::vector<int> sources) {
  if (sources.size() == 1) return sources[0];
  const Shape first = shape(sources[0]);
  int64_t values = 0;
  bool has_vector = false;
  const Shape* misfit = nullptr;
  for (const int source : sources) {
    const Shape& part = shape(source);
    values += part.size();
    has_vector = has_vector || part.pixels() == 1;
    if (part.height != first.height || part.width != first.width) misfit = &part;
  }
  if (misfit != nullptr && !has_vector) {
    fail(fmt::format("it cannot join the images {} and {}", first.text(), misfit->text()));
  }
  // If any part is a vector, the images are flattened.
  const Shape joined = has_vector
                           ? checked_shape(1, 1, values)
                           : checked_shape(first.height, first.width, values / first.pixels());
  return append({Op::concat, std::move(sources), joined});
}

int GraphBuilder::output_layer(int source, int outputs) {
  return linear(Op::dense, {}, source, outputs, 0);
}

int GraphBuilder::activate(int source, Activation activation, const Layer& layer) {
  if (activation == Activation::none) return source;
  if (source < first_own_node_) source = append({Op::identity, {source}, shape(source)});
  Node& node = graph_.nodes[source];
  node.activation = activation;
  if (activation == Activation::leaky_relu) {
    node.slope = static_cast<float>(layer.slope.value_or(kDefaultSlope));
  }
  return source;
}

int GraphBuilder::module(const Layer& layer, std::vector<int> sources) {
  const Shape out = shape_of(layer);
  Node node{Op::module, std::move(sources), checked_shape(out.height, out.width, out.channels)};
  const int64_t before = layout_->parameters;
  for (const ModuleTensor& tensor : layer.tensors) {
    double values = 1;
    for (const int64_t extent : tensor.shape) values *= static_cast<double>(extent);
    if (values > kMostValues)
      fail(fmt::format("{} has more than {} values", tensor.name, with_commas(kMostValues)));
    constexpr std::array kRoles{Role::bias, Role::weight, Role::buffer};  // by TensorKind
    layout_->add(module_prefix(graph_.name) + tensor.name, tensor.shape,
                 kRoles[static_cast<size_t>(tensor.kind)]);
  }
  node.parameters = layout_->parameters - before;
  return append(node);
}

int GraphBuilder::named(const std::string& name, const std::string& setting) const {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  std::vector<std::string> known;
  for (const auto& entry : names_) known.push_back(entry.first);
  throw InputError(fmt::format("{}: no earlier layer is named '{}'; {}", setting, name,
                               suggestion(name, known)));
}

Shape GraphBuilder::window_output_shape(const Node& node, const Shape& in, int64_t channels) const {
  if (std::min(in.height, in.width) + 2 * node.padding < node.kernel) {
    fail(fmt::format("a kernel of {} does not fit its input of {}", node.kernel, in.text()));
  }
  const auto places = [&](int extent) {
    return (extent + 2 * node.padding - node.kernel) / node.stride + 1;
  };
  return checked_shape(places(in.height), places(in.width), channels);
}

Shape GraphBuilder::checked_shape(int64_t height, int64_t width, int64_t channels) const {
  if (height * width > kMostValues / channels) {
    fail(fmt::format("{}x{}x{} is more than the limit of {} values", height, width, channels,
                     with_commas(kMostValues)));
  }
  return {static_cast<int>(height), static_cast<int>(width), static_cast<int>(channels)};
}

int64_t GraphBuilder::reserve(Node& node, const char* name, std::vector<int64_t> shape, Role role,
                              float gain) {
  const int64_t before = layout_->parameters;
  const int64_t offset =
      layout_->add(fmt::format("{}.{}.{}", graph_.name, graph_.nodes.size(), name),
                   std::move(shape), role, gain);
  node.parameters += layout_->parameters - before;
  return offset;
}

int GraphBuilder::append(Node node) {
  if (graph_.nodes.size() >= kMostNodes) {
    fail(fmt::format("the network has more than the limit of {} operations",
                     with_commas(kMostNodes)));
  }
  graph_.nodes.push_back(std::move(node));
  return static_cast<int>(graph_.nodes.size()) - 1;
}

Graph GraphBuilder::finish(std::vector<int> outputs) {
  if (continues_) return without_unused_nodes(std::move(graph_), outputs);
  std::vector<bool> read(graph_.nodes.size());
  for (const int output : outputs) read[output] = true;
  for (const Node& node : graph_.nodes) {
    for (const int input : node.inputs) read[input] = true;
  }
  for (size_t i = 0; i < read.size(); ++i) {
    const Node& node = graph_.nodes[i];
    if (read[i] || node.op == Op::input) continue;
    fail(fmt::format(
        "nothing reads the output of its {} layer of {}; check the 'from' of the layer after it",
        name_of(node.op), node.shape.text()));
  }
  graph_.outputs = std::move(outputs);
  return std::move(graph_);
}

Graph build_graph(Shape input, const Layers& layers, WeightLayout& layout) {
  GraphBuilder builder("layers", &layout);
  return builder.finish({builder.layers("layers", layers, builder.input("input", input))});
}

void GraphBuilder::fail(const std::string& problem) const {
  throw InputError(error_context_ + ": " + problem);
}

}  // namespace muzero
