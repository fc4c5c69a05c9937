#include "simd/trainable_linear.h"

namespace muzero {
namespace {

bool outgrows_cache(const Graph& graph) {
  constexpr int64_t kCachedParameters = 64 << 10;
  return graph.parameters() > kCachedParameters;
}

/// The Winograd tile for the forward pass and the input's gradient, or 0 for neither. The weights'
/// gradient is always direct.
int training_tile(const Node& node, const Shape& in) {
  // Narrower layers gain less from it. They stay direct, which keeps their runs the same, bit for
  // bit, from one release to the next.
  constexpr int kMinChannels = 64;
  if (std::min(in.channels, node.shape.channels) < kMinChannels) return 0;
  return choose_winograd_tile(node, in.channels);
}

void convolve(const WinogradConvolution& convolution, int rows, const float* in,
              const Epilogue& epilogue, float* out) {
  const int tiles = rows * convolution.tiles_per_image();
  const int block = convolution.block();
  for (int first = 0; first < tiles; first += block)
    convolution.run(first, std::min(block, tiles - first), in, epilogue, out);
}

}  // namespace

TrainableLinear::TrainableLinear(const Kernels& kernels, const Graph& graph, const Node& node,
                                 int source_size, const float* parameters)
    : kernels_(kernels),
      node_(node),
      parameters_(parameters),
      patches_(node, graph.input_shape(node)),
      fan_in_(graph.fan_in(node)),
      source_size_(source_size) {
  const Shape in = graph.input_shape(node);
  const int outputs = node.shape.channels;
  const bool cold = outgrows_cache(graph);
  if (const int tile = training_tile(node, in); tile > 0) {
    winograd_forward_.emplace(kernels, in, outputs, tile, cold);
    winograd_backward_.emplace(kernels, node.shape, in.channels, tile, cold);
    return;
  }
  const int gradient_columns = node.op == Op::conv && source_size > 0 ? fan_in_ : source_size;
  forward_ = PackedMatrices(kernels, fan_in_, outputs, 1, cold);
  backward_ = PackedMatrices(kernels, outputs, gradient_columns, 1, cold);
}

void TrainableLinear::repack() {
  const float* weights = parameters_ + node_.weight;
  const ptrdiff_t fan_in = fan_in_;
  if (winograd_forward_ && winograd_backward_) {
    const ptrdiff_t channels = fan_in / 9;
    winograd_forward_->load({weights, fan_in, channels, 1});
    // The input's gradient is a convolution too: the taps are reversed, and the channels swap
    // roles.
    winograd_backward_->load({weights + 8 * channels, 1, -channels, fan_in});
    return;
  }
  forward_.fill([&](int in, int out) { return weights[out * fan_in + in]; });
  backward_.fill([&](int out, int in) { return weights[out * fan_in + in]; });
}

template <class Visit>
void TrainableLinear::for_each_block(int rows, const Visit& visit) const {
  constexpr int kDenseBlock = 128;
  thread_local FloatBuffer scratch;
  const bool convolves = node_.op == Op::conv;
  const int block = convolves ? patches_.block() : kDenseBlock;
  float* patches = convolves ? scratch.grow_to(static_cast<size_t>(block) * fan_in_) : nullptr;
  const int64_t total = int64_t{rows} * node_.shape.pixels();
  for (int64_t first = 0; first < total; first += block)
    visit(first, static_cast<int>(std::min<int64_t>(block, total - first)), patches);
}

void TrainableLinear::forward(int rows, const float* in, float* out) const {
  const Epilogue epilogue{.bias = node_.bias != kNoTensor ? parameters_ + node_.bias : nullptr,
                          .activation = node_.activation,
                          .slope = node_.slope};
  if (node_.op == Op::dense) {
    forward_.multiply(rows, in, out, epilogue);
    return;
  }
  if (winograd_forward_) {
    convolve(*winograd_forward_, rows, in, epilogue, out);
    return;
  }
  for_each_block(rows, [&](int64_t first, int count, float* patches) {
    patches_.gather(in, first, count, patches);
    forward_.multiply(count, patches, out + first * node_.shape.channels, epilogue);
  });
}

void TrainableLinear::backward(int rows, const float* out_gradient, bool accumulate,
                               float* in_gradient) const {
  const Epilogue epilogue{.addend = accumulate ? in_gradient : nullptr,
                          .addend_stride = source_size_};
  if (node_.op == Op::dense) {
    backward_.multiply(rows, out_gradient, in_gradient, epilogue);
    return;
  }
  if (winograd_backward_) {
    convolve(*winograd_backward_, rows, out_gradient, epilogue, in_gradient);
    return;
  }
  if (!accumulate) std::fill_n(in_gradient, static_cast<size_t>(rows) * source_size_, 0.0F);
  for_each_block(rows, [&](int64_t first, int count, float* patches) {
    backward_.multiply(count, out_gradient + first * node_.shape.channels, patches);
    patches_.scatter(patches, first, count, in_gradient);
  });
}

void TrainableLinear::add_parameter_gradients(int rows, const float* in, const float* out_gradient,
                                              float* parameter_gradients) const {
  const int outputs = node_.shape.channels;
  float* sum = parameter_gradients + node_.weight;
  for_each_block(rows, [&](int64_t first, int count, float* patches) {
    if (patches != nullptr) patches_.gather(in, first, count, patches);
    const float* gradients = out_gradient + first * outputs;
    // The transposed gradients times the inputs.
    kernels_.gemm({.rows = outputs,
                   .columns = fan_in_,
                   .depth = count,
                   .a = gradients,
                   .a_row = 1,
                   .a_step = outputs,
                   .b = patches != nullptr ? patches : in + first * fan_in_,
                   .b_step = fan_in_,
                   .b_panel = kernels_.panel,
                   .c = sum,
                   .c_row = fan_in_,
                   .epilogue = {.addend = sum, .addend_stride = fan_in_}});
    if (node_.bias != kNoTensor)
      kernels_.add_rows(count, outputs, gradients, parameter_gradients + node_.bias);
  });
}

}  // namespace muzero
