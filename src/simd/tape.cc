#include "simd/tape.h"

namespace muzero {
namespace {

/// The backward pass leaves out an action's columns, which need no gradient.
int differentiated_input(const Graph& graph, const Node& node) {
  const Node& source = graph.nodes[node.inputs[0]];
  const bool skips_action =
      node.op == Op::dense && source.op == Op::with_action && source.shape.pixels() == 1;
  return skips_action ? source.inputs[0] : node.inputs[0];
}

void add_rescale_gradient(int size, const float* in, const float* out, const float* out_gradient,
                          float* in_gradient) {
  const auto [low, high] = std::minmax_element(in, in + size);
  const float range = std::max(*high - *low, kLeastRescaleRange);
  float sum = 0;
  float weighted = 0;
  for (int i = 0; i < size; ++i) {
    const float share = out_gradient[i] / range;
    in_gradient[i] += share;
    sum += share;
    weighted += share * out[i];
  }
  if (range == kLeastRescaleRange) weighted = 0;
  in_gradient[low - in] += weighted - sum;
  in_gradient[high - in] -= weighted;
}

void add_average_gradient(const Node& node, const Shape& in, int rows, const float* out_gradient,
                          float* in_gradient) {
  const float share = 1 / static_cast<float>(node.kernel * node.kernel);
  for (int row = 0; row < rows; ++row, in_gradient += in.size()) {
    for (int pixel = 0; pixel < node.shape.pixels(); ++pixel, out_gradient += in.channels) {
      const int top = pixel / node.shape.width * node.stride - node.padding;
      const int left = pixel % node.shape.width * node.stride - node.padding;
      for (int y = std::max(top, 0); y < std::min(top + node.kernel, in.height); ++y) {
        for (int x = std::max(left, 0); x < std::min(left + node.kernel, in.width); ++x) {
          float* sum = in_gradient + (y * in.width + x) * in.channels;
          for (int c = 0; c < in.channels; ++c) sum[c] += share * out_gradient[c];
        }
      }
    }
  }
}

}  // namespace

TapeWeights::TapeWeights(const Graph& graph, const Kernels& kernels, const float* parameters)
    : graph_(graph),
      kernels_(kernels),
      parameters_(parameters),
      forward_(graph.nodes.size()),
      backward_(graph.nodes.size()) {
  constexpr int64_t kCachedParameters = 64 << 10;
  const bool cold = graph.parameters() > kCachedParameters;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (!node.is_linear()) continue;
    const int columns = node.op == Op::dense
                            ? graph.nodes[differentiated_input(graph, node)].shape.size()
                            : graph.fan_in(node);
    forward_[i] = PackedMatrices(kernels, graph.fan_in(node), node.shape.channels, 1, cold);
    backward_[i] = PackedMatrices(kernels, node.shape.channels, columns, 1, cold);
  }
}

void TapeWeights::refresh(int node) {
  const float* weights = parameters_ + graph_.nodes[node].weight;
  const ptrdiff_t fan_in = graph_.fan_in(graph_.nodes[node]);
  forward_[node].fill([&](int in, int out) { return weights[out * fan_in + in]; });
  backward_[node].fill([&](int out, int in) { return weights[out * fan_in + in]; });
}

bool Tape::supports(const Graph& graph) {
  return std::ranges::none_of(graph.nodes, [](const Node& node) {
    return node.op == Op::batch_norm || node.op == Op::max_pool || node.op == Op::space_to_depth;
  });
}

Tape::Tape(const TapeWeights& weights, int rows, bool wants_input_gradient)
    : weights_(weights),
      graph_(weights.graph_),
      kernels_(weights.kernels_),
      rows_(rows),
      current_(graph_.nodes.size()) {
  for (const Node& node : graph_.nodes) {
    const bool wanted =
        wants_input_gradient || node.weight != kNoTensor ||
        std::ranges::any_of(node.inputs, [&](int input) { return wants_gradient_[input]; });
    const bool is_output = std::ranges::count(graph_.outputs, values_.size()) > 0;
    const size_t size = static_cast<size_t>(rows) * node.shape.size();
    wants_gradient_.push_back(wanted);
    values_.emplace_back(size);
    gradients_.emplace_back(wanted || is_output ? size : 0);
    if (node.op != Op::conv) continue;
    const Patches patches(node, graph_.input_shape(node));
    patches_.grow_to(static_cast<size_t>(patches.block()) * patches.size());
  }
}

void Tape::forward(int first, const GraphInput& input) {
  for (int i = 0; i < std::ssize(graph_.nodes); ++i) {
    const Node& node = graph_.nodes[i];
    float* out = values_[i].data() + static_cast<ptrdiff_t>(first) * node.shape.size();
    if (node.is_linear()) {
      forward_linear(i, input.rows, current_[node.inputs[0]], out);
    } else {
      const bool is_norm = node.weight != kNoTensor;
      run_simple_op(kernels_, graph_, node, input, current_,
                    is_norm ? weights_.parameters_ + node.weight : nullptr,
                    is_norm ? weights_.parameters_ + node.bias : nullptr, out);
    }
    current_[i] = out;
  }
}

void Tape::forward_linear(int index, int rows, const float* in, float* out) {
  const Node& node = graph_.nodes[index];
  const Finish finish{.bias = node.bias != kNoTensor ? weights_.parameters_ + node.bias : nullptr,
                      .activation = node.activation,
                      .slope = node.slope};
  if (node.op == Op::dense) {
    weights_.forward_[index].multiply(rows, in, out, finish);
    return;
  }
  const Patches patches(node, graph_.input_shape(node));
  const int64_t total = int64_t{rows} * node.shape.pixels();
  for (int64_t at = 0; at < total; at += patches.block()) {
    const int count = static_cast<int>(std::min<int64_t>(patches.block(), total - at));
    patches.gather(in, at, count, patches_.data());
    weights_.forward_[index].multiply(count, patches_.data(), out + at * node.shape.channels,
                                      finish);
  }
}

float* Tape::gradient_sum(int node, int first, int rows) {
  if (!has_gradient_[node]) std::fill(gradient(node, first), gradient(node, first + rows), 0.0F);
  has_gradient_[node] = true;
  return gradient(node, first);
}

void Tape::backward(int first, int rows, float* parameter_gradients) {
  has_gradient_.assign(graph_.nodes.size(), false);
  for (const int output : graph_.outputs) has_gradient_[output] = true;
  for (int i = static_cast<int>(graph_.nodes.size()) - 1; i >= 0; --i) {
    const Node& node = graph_.nodes[i];
    if (!has_gradient_[i] || !wants_gradient_[i] || node.op == Op::input) continue;
    kernels_.activation_gradient(node.activation, node.slope,
                                 static_cast<size_t>(rows) * node.shape.size(), value(i, first),
                                 gradient(i, first));
    if (node.is_linear()) {
      backward_linear(i, first, rows);
    } else {
      backward_simple(i, first, rows, parameter_gradients);
    }
  }
}

void Tape::backward_linear(int index, int first, int rows) {
  const Node& node = graph_.nodes[index];
  const int source = differentiated_input(graph_, node);
  if (!wants_gradient_[source]) return;
  const float* out_gradient = gradient(index, first);
  if (node.op == Op::dense) {
    float* in_gradient = gradient(source, first);
    weights_.backward_[index].multiply(rows, out_gradient, in_gradient,
                                       {.addend = has_gradient_[source] ? in_gradient : nullptr,
                                        .addend_stride = graph_.nodes[source].shape.size()});
    has_gradient_[source] = true;
    return;
  }
  float* in_gradient = gradient_sum(source, first, rows);
  const Patches patches(node, graph_.input_shape(node));
  const int64_t total = int64_t{rows} * node.shape.pixels();
  for (int64_t at = 0; at < total; at += patches.block()) {
    const int count = static_cast<int>(std::min<int64_t>(patches.block(), total - at));
    weights_.backward_[index].multiply(count, out_gradient + at * node.shape.channels,
                                       patches_.data());
    patches.scatter(patches_.data(), at, count, in_gradient);
  }
}

void Tape::backward_simple(int index, int first, int rows, float* parameter_gradients) {
  const Node& node = graph_.nodes[index];
  const int size = node.shape.size();
  const float* out_gradient = gradient(index, first);
  for (size_t part = 0; part < node.inputs.size(); ++part) {
    const int source = node.inputs[part];
    // A norm's own gradients come from the same pass as its input's.
    if (node.op == Op::layer_norm) gradients_[source].grow_to(static_cast<size_t>(rows_) * size);
    if (node.op != Op::layer_norm && !wants_gradient_[source]) continue;
    float* in_gradient = gradient_sum(source, first, rows);
    if (node.op == Op::layer_norm) {
      kernels_.layer_norm_gradient(
          {rows, size, node.shape.channels, weights_.parameters_ + node.weight, nullptr},
          value(source, first), out_gradient, in_gradient, parameter_gradients + node.weight,
          parameter_gradients + node.bias);
    } else if (node.op == Op::rescale) {
      for (int row = first; row < first + rows; ++row) {
        add_rescale_gradient(size, value(source, row), value(index, row), gradient(index, row),
                             gradient(source, row));
      }
    } else if (node.op == Op::avg_pool) {
      add_average_gradient(node, graph_.input_shape(node), rows, out_gradient, in_gradient);
    } else if (node.op == Op::concat || node.op == Op::with_action) {
      for_each_piece(graph_, node, part, rows, [&](ptrdiff_t from, ptrdiff_t to, int length) {
        kernels_.add_rows(1, length, out_gradient + from, in_gradient + to);
      });
    } else {
      kernels_.add_rows(1, static_cast<size_t>(rows) * size, out_gradient, in_gradient);
    }
  }
}

void Tape::add_matrix_gradients(float* parameter_gradients) {
  constexpr int kDenseBlock = 128;
  for (int i = 0; i < std::ssize(graph_.nodes); ++i) {
    const Node& node = graph_.nodes[i];
    if (!node.is_linear()) continue;
    const Patches patches(node, graph_.input_shape(node));
    const int block = node.op == Op::dense ? kDenseBlock : patches.block();
    const int outputs = node.shape.channels;
    const int fan_in = graph_.fan_in(node);
    float* sum = parameter_gradients + node.weight;
    const int64_t total = int64_t{rows_} * node.shape.pixels();
    for (int64_t at = 0; at < total; at += block) {
      const int count = static_cast<int>(std::min<int64_t>(block, total - at));
      const float* out_gradient = gradient(i, 0) + at * outputs;
      if (node.op == Op::conv) patches.gather(value(node.inputs[0], 0), at, count, patches_.data());
      const float* in = node.op == Op::conv ? patches_.data() : value(node.inputs[0], at);
      kernels_.gemm({outputs,
                     fan_in,
                     count,
                     out_gradient,
                     1,
                     outputs,
                     in,
                     fan_in,
                     kernels_.panel,
                     sum,
                     fan_in,
                     {.addend = sum, .addend_stride = fan_in}});
      if (node.bias != kNoTensor)
        kernels_.add_rows(count, outputs, out_gradient, parameter_gradients + node.bias);
    }
  }
}

}  // namespace muzero
