#include "simd/batch_norm.h"

#include <cmath>

namespace muzero {

BatchNorm::BatchNorm(const Kernels& kernels, const Node& node, int rows,
                     std::span<ChannelSums> sums, int thread)
    : kernels_(&kernels),
      node_(&node),
      channels_(node.shape.channels),
      pixels_(static_cast<ptrdiff_t>(rows) * node.shape.pixels()),
      sums_(sums),
      thread_(thread),
      zeros_(channels_),
      means_(channels_),
      inverse_deviations_(channels_),
      scales_(channels_),
      mean_gradients_(channels_),
      slopes_(channels_) {
  sums_[thread].pixels = static_cast<double>(pixels_);
}

/// Calls visit(offset, pixels) for chunks that stay in cache, and whose float sums stay precise.
template <class Visit>
void BatchNorm::for_each_chunk(const Visit& visit) const {
  constexpr ptrdiff_t kChunkFloats = 2048;
  const ptrdiff_t chunk = std::clamp<ptrdiff_t>(kChunkFloats / channels_, 8, 128);
  for (ptrdiff_t first = 0; first < pixels_; first += chunk)
    visit(first * channels_, Pixels{std::min(chunk, pixels_ - first), channels_});
}

double BatchNorm::batch_pixels() const {
  double total = 0;
  for (const ChannelSums& sums : sums_) total += sums.pixels;
  return total;
}

double BatchNorm::batch_mean(std::vector<double> ChannelSums::* member, int channel) const {
  double total = 0;
  for (const ChannelSums& sums : sums_) total += (sums.*member)[channel];
  return total / batch_pixels();
}

void BatchNorm::sum_input(const float* in) {
  ChannelSums& own = sums_[thread_];
  own.values.assign(channels_, 0);
  own.squares.assign(channels_, 0);
  // Sums of differences from the first pixel stay precise when the mean is far from zero.
  for_each_chunk([&](ptrdiff_t at, const Pixels& pixels) {
    kernels_->add_channel_sums(pixels, {in + at, in}, {in + at, in}, own.values.data(),
                               own.squares.data());
  });
  for (int c = 0; c < channels_; ++c) {
    const double centre = in[c];
    own.squares[c] += centre * (2 * own.values[c] + own.pixels * centre);
    own.values[c] += own.pixels * centre;
  }
}

void BatchNorm::forward(const float* in, const float* parameters, float* statistics, float* out) {
  const double count = batch_pixels();
  for (int c = 0; c < channels_; ++c) {
    const double mean = batch_mean(&ChannelSums::values, c);
    const double variance = std::max(batch_mean(&ChannelSums::squares, c) - mean * mean, 0.0);
    means_.data()[c] = static_cast<float>(mean);
    inverse_deviations_.data()[c] = static_cast<float>(1 / std::sqrt(variance + kNormEpsilon));
    scales_.data()[c] = parameters[node_->weight + c] * inverse_deviations_.data()[c];
    if (thread_ > 0) continue;
    const auto follow = [](float& running, double now) {
      running += kBatchNormMomentum * (static_cast<float>(now) - running);
    };
    follow(statistics[node_->mean + c], mean);
    // The running variance is the unbiased one, as in PyTorch.
    follow(statistics[node_->variance + c], variance * count / std::max(count - 1, 1.0));
  }
  for_each_chunk([&](ptrdiff_t at, const Pixels& pixels) {
    kernels_->scale_channels(pixels, {in + at, means_.data()}, scales_.data(),
                             parameters + node_->bias, out + at);
    kernels_->activate(node_->activation, node_->slope, pixels.count * channels_, out + at);
  });
}

void BatchNorm::sum_gradient(const float* in, const float* out, float* out_gradient,
                             float* parameter_gradients) {
  ChannelSums& own = sums_[thread_];
  own.gradients.assign(channels_, 0);
  own.gradient_products.assign(channels_, 0);
  for_each_chunk([&](ptrdiff_t at, const Pixels& pixels) {
    kernels_->activation_gradient(node_->activation, node_->slope, pixels.count * channels_,
                                  out + at, out_gradient + at);
    kernels_->add_channel_sums(pixels, {out_gradient + at, zeros_.data()}, {in + at, means_.data()},
                               own.gradients.data(), own.gradient_products.data());
  });
  for (int c = 0; c < channels_; ++c) {
    parameter_gradients[node_->bias + c] += static_cast<float>(own.gradients[c]);
    parameter_gradients[node_->weight + c] +=
        static_cast<float>(own.gradient_products[c] * inverse_deviations_.data()[c]);
  }
}

// The input's gradient is the scaled residual of regressing the output's gradient on the input.
void BatchNorm::backward(const float* in, const float* out_gradient, bool accumulate,
                         float* in_gradient) {
  for (int c = 0; c < channels_; ++c) {
    const double inverse = inverse_deviations_.data()[c];
    mean_gradients_.data()[c] = static_cast<float>(batch_mean(&ChannelSums::gradients, c));
    slopes_.data()[c] =
        static_cast<float>(batch_mean(&ChannelSums::gradient_products, c) * inverse * inverse);
  }
  kernels_->batch_norm_gradient({pixels_, channels_}, {in, means_.data()},
                                {out_gradient, mean_gradients_.data()}, slopes_.data(),
                                scales_.data(), accumulate, in_gradient);
}

}  // namespace muzero
