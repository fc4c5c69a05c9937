#include "simd/winograd.h"

#include "simd/winograd_matrices.h"

namespace muzero {
namespace {

int tiles_in(const Shape& image, int tile) {
  return ((image.height + tile - 1) / tile) * ((image.width + tile - 1) / tile);
}

}  // namespace

int choose_winograd_tile(const Node& node, int in_channels) {
  constexpr int kWidestVector = 16;
  constexpr double kTransformCost = 3;  // in products, for each value and each place along a side
  const int out_channels = node.shape.channels;
  if (node.op != Op::conv || node.kernel != 3 || node.stride != 1 || node.padding != 1 ||
      in_channels % kWidestVector != 0 || out_channels % kWidestVector != 0) {
    return 0;
  }
  const double products = static_cast<double>(in_channels) * out_channels;
  int best = 0;
  double least = 9 * products * node.shape.pixels();
  for (int tile = kSmallestTile; tile <= kLargestTile; ++tile) {
    const double transforms = kTransformCost * (tile + 2) * (in_channels + out_channels);
    const double cost =
        (products + transforms) * WinogradConvolution::positions(tile) * tiles_in(node.shape, tile);
    if (cost < least) {
      least = cost;
      best = tile;
    }
  }
  return best;
}

WinogradConvolution::WinogradConvolution(const Kernels& kernels, const Shape& in, int out_channels,
                                         int tile, bool cold)
    : kernels_(&kernels),
      in_(in),
      out_channels_(out_channels),
      tile_(tile),
      matrices_(kernels, in.channels, out_channels, positions(tile), cold),
      zeros_(std::max(in.channels, out_channels)) {}

void WinogradConvolution::load(const Weights& weights, const float* scales) {
  constexpr int kWidestPanel = 32;
  using Lanes = std::array<double, kWidestPanel>;
  const auto filter = WinogradMatrices(tile_).filter;
  const int side = tile_ + 2;
  std::array<Lanes, 9> taps{};
  std::array<Lanes, 3> half{};
  for (int first = 0; first < out_channels_; first += kernels_->panel) {
    const int width = std::min(kernels_->panel, out_channels_ - first);
    for (int in = 0; in < in_.channels; ++in) {
      for (int j = 0; j < width; ++j) {
        const float* kernel =
            weights.first + (first + j) * weights.output_step + in * weights.input_step;
        const double scale = scales != nullptr ? scales[first + j] : 1;
        for (int tap = 0; tap < 9; ++tap) taps[tap][j] = kernel[tap * weights.tap_step] * scale;
      }
      for (int y = 0; y < side; ++y) {
        for (int x = 0; x < 3; ++x) {
          for (int j = 0; j < width; ++j) {
            half[x][j] = filter[y][0] * taps[x][j] + filter[y][1] * taps[3 + x][j] +
                         filter[y][2] * taps[6 + x][j];
          }
        }
        for (int x = 0; x < side; ++x) {
          float* row = matrices_.panel_row(y * side + x, in, first);
          for (int j = 0; j < width; ++j) {
            row[j] = static_cast<float>(filter[x][0] * half[0][j] + filter[x][1] * half[1][j] +
                                        filter[x][2] * half[2][j]);
          }
        }
      }
    }
  }
}

int WinogradConvolution::tiles_per_image() const { return tiles_in(in_, tile_); }

int WinogradConvolution::block() const {
  // A block has enough tiles to repay streaming the weights, but few enough to stay in cache.
  const int widest = std::max(in_.channels, out_channels_);
  if (widest <= 64) return 24;
  return widest <= 128 ? 48 : 96;
}

void WinogradConvolution::run(int first, int count, const float* in, Epilogue epilogue,
                              float* out) const {
  constexpr int kLine = 16;
  thread_local FloatBuffer scratch;
  if (epilogue.bias == nullptr) epilogue.bias = zeros_.data();
  // An odd number of cache lines, so that the planes do not all compete for the same sets.
  const ptrdiff_t stride =
      (static_cast<ptrdiff_t>(count) * std::max(in_.channels, out_channels_) / kLine | 1) * kLine;
  // Each product overwrites the plane that the one before has just read, while that is in cache.
  float* products = scratch.grow_to((positions(tile_) + 1) * stride);
  float* inputs = products + stride;
  kernels_->to_tiles(in, zeros_.data(),
                     {tile_, in_.height, in_.width, in_.channels, first, count, inputs, stride});
  for (int p = 0; p < positions(tile_); ++p)
    matrices_.multiply(count, inputs + p * stride, products + p * stride, {}, p);
  kernels_->from_tiles(
      {tile_, in_.height, in_.width, out_channels_, first, count, products, stride}, epilogue, out);
}

}  // namespace muzero
