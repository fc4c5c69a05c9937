#include "simd/trainable_linear.h"

namespace muzero {
namespace {

bool outgrows_cache(const Graph& graph) {
  constexpr int64_t kCachedParameters = 64 << 10;
  return graph.parameters() > kCachedParameters;
}

std::optional<WinogradTile> training_tile(const Graph& graph, const Node& node,
                                          int source_channels) {
  if (!fills_vectors(source_channels)) return std::nullopt;
  return choose_winograd_tile(node, graph.input_shape(node).channels);
}

/// Calls visit(first tile, count) over all rows' tiles.
template <class Visit>
void for_each_tile_block(const WinogradConvolution& convolution, int rows, const Visit& visit) {
  const int tiles = rows * convolution.tiles_per_image();
  const int block = convolution.block();
  for (int first = 0; first < tiles; first += block) visit(first, std::min(block, tiles - first));
}

}  // namespace

TrainableLinear::TrainableLinear(const Kernels& kernels, const Graph& graph, const Node& node,
                                 int source_channels, const float* parameters)
    : kernels_(kernels),
      node_(node),
      parameters_(parameters),
      patches_(node, graph.input_shape(node)),
      fan_in_(graph.fan_in(node)),
      source_size_(graph.input_shape(node).pixels() * source_channels),
      allows_int16_(!graph.reads_observation(node)) {
  const Shape in = graph.input_shape(node);
  const int outputs = node.shape.channels;
  const bool cold = outgrows_cache(graph);
  if (const std::optional<WinogradTile> tile = training_tile(graph, node, source_channels)) {
    winograd_.emplace(kernels, in, node.shape, *tile, cold, source_channels);
    return;
  }
  const int gradient_columns = node.op == Op::conv && source_size_ > 0 ? fan_in_ : source_size_;
  forward_ = PackedMatrices(kernels, fan_in_, outputs, {1, cold, allows_int16_});
  backward_ = PackedMatrices(kernels, outputs, gradient_columns, {1, cold});
  if (node.op == Op::conv && graph.reads_observation(node)) sparse_.emplace(kernels, node, in);
}

bool TrainableLinear::can_skip_channels(const Graph& graph, const Node& node, int source_channels) {
  if (node.op == Op::dense) return graph.input_shape(node).pixels() == 1;
  return training_tile(graph, node, source_channels).has_value();
}

void TrainableLinear::repack() {
  const float* weights = parameters_ + node_.weight;
  if (winograd_) {
    winograd_->load(weights, fan_in_ / (node_.kernel * node_.kernel));
    return;
  }
  forward_.load_columns({weights, fan_in_});
  backward_.load_rows({weights, fan_in_});
  if (sparse_) sparse_->load(weights);
}

template <class Visit>
void TrainableLinear::for_each_block(int rows, const Visit& visit) const {
  constexpr int kDenseBlock = 256;
  thread_local FloatBuffer scratch;
  const bool gathers = !reads_rows_whole();
  const int block = gathers ? patches_.block() : kDenseBlock;
  float* patches = gathers ? scratch.grow_to(static_cast<size_t>(block) * fan_in_) : nullptr;
  const int64_t total = int64_t{rows} * node_.shape.pixels();
  for (int64_t first = 0; first < total; first += block)
    visit(first, static_cast<int>(std::min<int64_t>(block, total - first)), patches);
}

void TrainableLinear::forward(int rows, const float* in, float* out) const {
  const Epilogue epilogue{.bias = node_.bias != kNoTensor ? parameters_ + node_.bias : nullptr,
                          .activation = node_.activation,
                          .slope = node_.slope};
  if (reads_rows_whole()) {
    forward_.multiply(rows * node_.shape.pixels(), in, out, epilogue);
  } else if (winograd_) {
    for_each_tile_block(*winograd_, rows, [&](int first, int count) {
      winograd_->run(first, count, in, epilogue, out);
    });
  } else if (sparse_ && sparse_->suits(rows, in)) {
    sparse_->run(rows, in, epilogue, out);
  } else {
    for_each_block(rows, [&](int64_t first, int count, float* patches) {
      patches_.gather(in, first, count, patches);
      forward_.multiply(count, patches, out + first * node_.shape.channels, epilogue);
    });
  }
}

void TrainableLinear::backward(int rows, const float* out_gradient, bool accumulate,
                               float* in_gradient) const {
  if (reads_rows_whole()) {
    const int pixels = node_.shape.pixels();
    backward_.multiply(
        rows * pixels, out_gradient, in_gradient,
        {.addend = accumulate ? in_gradient : nullptr, .addend_stride = source_size_ / pixels});
    return;
  }
  if (!accumulate) std::fill_n(in_gradient, static_cast<size_t>(rows) * source_size_, 0.0F);
  if (winograd_) {
    for_each_tile_block(*winograd_, rows, [&](int first, int count) {
      winograd_->add_input_gradient(first, count, out_gradient, in_gradient);
    });
    return;
  }
  for_each_block(rows, [&](int64_t first, int count, float* patches) {
    backward_.multiply(count, out_gradient + first * node_.shape.channels, patches);
    patches_.scatter(patches, first, count, in_gradient);
  });
}

void TrainableLinear::add_parameter_gradients(std::span<const LayerCall> calls,
                                              float* parameter_gradients) const {
  if (winograd_) winograd_->add_weight_gradients(calls, parameter_gradients + node_.weight);
  for (const LayerCall& call : calls) {
    if (!winograd_) add_weight_gradients(call, parameter_gradients + node_.weight);
    if (node_.bias == kNoTensor) continue;
    kernels_.add_rows(call.rows * node_.shape.pixels(), node_.shape.channels, call.out_gradient,
                      parameter_gradients + node_.bias);
  }
}

void TrainableLinear::add_weight_gradients(const LayerCall& call, float* sum) const {
  if (sparse_ && sparse_->suits(call.rows, call.in)) {
    sparse_->add_weight_gradients(call.rows, call.in, call.out_gradient, sum);
    return;
  }
  const int outputs = node_.shape.channels;
  for_each_block(call.rows, [&](int64_t first, int count, float* patches) {
    if (patches != nullptr) patches_.gather(call.in, first, count, patches);
    const float* inputs = patches != nullptr ? patches : call.in + first * fan_in_;
    add_outer_products(
        kernels_, {.rows = count,
                   .a_size = outputs,
                   .b_size = fan_in_,
                   .a = {call.out_gradient + first * outputs, outputs},
                   .b = {inputs, fan_in_},
                   .sum = {sum, fan_in_},
                   .in_int16 = allows_int16_ && multiplies_in_int16(kernels_, fan_in_, outputs)});
  });
}

}  // namespace muzero
