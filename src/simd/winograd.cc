#include "simd/winograd.h"

#include <utility>

namespace muzero {
namespace {

constexpr int kTaps = 9;
constexpr int kLine = 16;  // floats, which is also the widest vector

int squared(int side) { return side * side; }

int tiles_in(const Shape& out, int size) {
  return ((out.height + size - 1) / size) * ((out.width + size - 1) / size);
}

/// Strides of an odd number of cache lines do not all compete for the same sets of the cache.
ptrdiff_t odd_lines(ptrdiff_t floats) { return ((floats + kLine - 1) / kLine | 1) * kLine; }

/// Gives `tiles` planes of its own in `buffer`.
void place_in(FloatBuffer& buffer, int planes, Tiles& tiles) {
  tiles.planes = buffer.grow_to(planes * tiles.plane_stride);
}

Rows<float> plane_of(const Tiles& tiles, int plane) {
  return {tiles.planes + plane * tiles.plane_stride, tiles.tile_stride};
}

Rows<const float> read_only(Rows<float> rows) { return {rows.first, rows.stride}; }

}  // namespace

bool fills_vectors(int channels) { return channels % kLine == 0; }

std::optional<WinogradTile> choose_winograd_tile(const Node& node, int in_channels) {
  constexpr double kTransformCost = 3;  // in products, for each value and each place along a side
  const int out_channels = node.shape.channels;
  if (node.op != Op::conv || node.kernel != 3 || node.padding != 1 || in_channels < kLine ||
      !fills_vectors(out_channels)) {
    return std::nullopt;
  }
  const double products = static_cast<double>(in_channels) * out_channels;
  std::optional<WinogradTile> best;
  double least = kTaps * products * node.shape.pixels();
  for (const WinogradTile tile : kWinogradTiles) {
    const double transforms = kTransformCost * tile.filter_side() * (in_channels + out_channels);
    const double cost =
        (products + transforms) * squared(tile.side()) * tiles_in(node.shape, tile.size);
    if (tile.stride == node.stride && cost < least) {
      least = cost;
      best = tile;
    }
  }
  return best;
}

WinogradConvolution::WinogradConvolution(const Kernels& kernels, const Shape& in, const Shape& out,
                                         WinogradTile tile, bool cold, int gradient_channels)
    : kernels_(&kernels),
      in_(in),
      out_(out),
      tile_(tile),
      gradient_channels_(gradient_channels),
      forward_(kernels, in.channels, out.channels, {squared(tile.filter_side()), cold}),
      backward_(kernels, out.channels, gradient_channels, {squared(tile.filter_side()), cold}),
      zeros_(std::max(in.channels, out.channels)) {
  for (int y = 0; y < tile.side(); ++y) {
    for (int x = 0; x < tile.side(); ++x) {
      positions_.push_back(
          {y * tile.side() + x, tile.filter_of(y) * tile.filter_side() + tile.filter_of(x)});
    }
  }
  std::ranges::stable_sort(positions_, {}, &Position::matrix);
}

template <class WeightAt>
void WinogradConvolution::pack(PackedMatrices& matrices, int depth, int columns,
                               const WeightAt& weight_at) const {
  const int panel = kernels_->panel;
  thread_local FloatBuffer scratch;
  matrices.load_panels([&](int first, Rows<float> panels) {
    // Each row of the panel is an image of 3×3 pixels, with a channel for each column.
    float* taps = scratch.grow_to(static_cast<size_t>(depth) * kTaps * panel);
    const int width = std::min(panel, columns - first);
    for (int k = 0; k < depth; ++k) {
      for (int tap = 0; tap < kTaps; ++tap, taps += panel) {
        for (int j = 0; j < width; ++j) taps[j] = weight_at(k, tap, first + j);
        std::fill(taps + width, taps + panel, 0.0F);
      }
    }
    kernels_->to_tiles(
        scratch.data(), nullptr,
        {tile_, TileArray::filter, 3, 3, panel, 0, depth, panel, panels.stride, panels.first});
  });
}

void WinogradConvolution::load(const float* weights, int stored_channels, const float* scales) {
  const auto weight_at = [=](ptrdiff_t in, ptrdiff_t tap, ptrdiff_t out) {
    return weights[(out * kTaps + tap) * stored_channels + in] *
           (scales != nullptr ? scales[out] : 1);
  };
  pack(forward_, in_.channels, out_.channels, weight_at);
  pack(backward_, out_.channels, gradient_channels_,
       [=](int out, int tap, int in) { return weight_at(in, tap, out); });
}

int WinogradConvolution::tiles_per_image() const { return tiles_in(out_, tile_.size); }

int WinogradConvolution::block() const {
  // A block has enough tiles to repay streaming the weights, but few enough to stay in cache.
  const int widest = std::max(in_.channels, out_.channels);
  if (widest <= 64) return 24;
  return (widest < 256 ? 48 : 96) / tile_.stride;
}

Tiles WinogradConvolution::tiles_of(TileArray array, const Shape& shape, int first,
                                    int count) const {
  const ptrdiff_t tile_stride = odd_lines(shape.channels);
  return {tile_,       array,          shape.height,
          shape.width, shape.channels, first,
          count,       tile_stride,    odd_lines(count * tile_stride)};
}

void WinogradConvolution::convolve(const float* from, Tiles from_tiles,
                                   const PackedMatrices& matrices, Tiles to_tiles,
                                   Epilogue epilogue, float* to) const {
  thread_local FloatBuffer scratch, second_scratch;
  const auto planes = static_cast<int>(positions_.size());
  if (tile_.stride == 1) {
    // Each product overwrites the plane that the one before has just read, while that is in cache.
    to_tiles.plane_stride = from_tiles.plane_stride =
        std::max(to_tiles.plane_stride, from_tiles.plane_stride);
    place_in(scratch, planes + 1, to_tiles);
    from_tiles.planes = to_tiles.planes + to_tiles.plane_stride;
  } else {
    place_in(scratch, planes, to_tiles);
    place_in(second_scratch, planes, from_tiles);
  }
  kernels_->to_tiles(from, zeros_.data(), from_tiles);
  for (const auto [plane, matrix] : positions_) {
    matrices.multiply(from_tiles.count, read_only(plane_of(from_tiles, plane)),
                      plane_of(to_tiles, plane), {}, matrix);
  }
  if (epilogue.bias == nullptr) epilogue.bias = zeros_.data();
  kernels_->from_tiles(to_tiles, epilogue, to);
}

void WinogradConvolution::run(int first, int count, const float* in, Epilogue epilogue,
                              float* out) const {
  convolve(in, tiles_of(TileArray::input, in_, first, count), forward_,
           tiles_of(TileArray::output, out_, first, count), epilogue, out);
}

void WinogradConvolution::add_input_gradient(int first, int count, const float* out_gradient,
                                             float* in_gradient) const {
  const Shape source{in_.height, in_.width, gradient_channels_};
  convolve(out_gradient, tiles_of(TileArray::output, out_, first, count), backward_,
           tiles_of(TileArray::input, source, first, count),
           {.addend = in_gradient, .addend_stride = source.size()}, in_gradient);
}

// The gradients of the transformed weights are summed over all the calls, and transformed back
// once.
void WinogradConvolution::add_weight_gradients(std::span<const LayerCall> calls, float* sum) const {
  thread_local FloatBuffer input_scratch, gradient_scratch, sum_scratch;
  int left = 0;
  for (const LayerCall& call : calls) left += call.rows * tiles_per_image();
  const int blocks = (left - 1) / (2 * block()) + 1;
  const int capacity = (left - 1) / blocks + 1;
  Tiles inputs = tiles_of(TileArray::input, in_, 0, capacity);
  Tiles gradients = tiles_of(TileArray::output, out_, 0, capacity);
  const int padded_channels = (in_.channels + kLine - 1) / kLine * kLine;
  Tiles sums = tiles_of(TileArray::filter, {3, 3, padded_channels}, 0, out_.channels);
  place_in(input_scratch, squared(tile_.side()), inputs);
  place_in(gradient_scratch, squared(tile_.side()), gradients);
  place_in(sum_scratch, squared(tile_.filter_side()), sums);

  int filled = 0;
  int matrices_started = 0;
  const auto append = [&](const float* images, Tiles tiles, int first, int count) {
    tiles.first = first;
    tiles.count = count;
    tiles.planes += filled * tiles.tile_stride;
    kernels_->to_tiles(images, zeros_.data(), tiles);
  };
  for (const LayerCall& call : calls) {
    const int tiles = call.rows * tiles_per_image();
    for (int first = 0; first < tiles;) {
      const int count = std::min(capacity - filled, tiles - first);
      append(call.in, inputs, first, count);
      append(call.out_gradient, gradients, first, count);
      first += count;
      filled += count;
      left -= count;
      if (filled < capacity && left > 0) continue;
      for (const auto [plane, matrix] : positions_) {
        add_outer_products(
            *kernels_,
            {filled, out_.channels, in_.channels, read_only(plane_of(gradients, plane)),
             read_only(plane_of(inputs, plane)), plane_of(sums, matrix), matrix < matrices_started,
             multiplies_in_int16(*kernels_, in_.channels, out_.channels)});
        matrices_started = std::max(matrices_started, matrix + 1);
      }
      filled = 0;
    }
  }
  add_transformed_gradients(sums, sum);
}

void WinogradConvolution::add_transformed_gradients(Tiles transformed, float* sum) const {
  thread_local FloatBuffer scratch;
  float* padded_taps = scratch.grow_to(static_cast<size_t>(kTaps) * transformed.channels);
  transformed.count = 1;
  for (int out = 0; out < out_.channels; ++out, transformed.planes += transformed.tile_stride) {
    kernels_->from_tiles(transformed, {.bias = zeros_.data()}, padded_taps);
    for (ptrdiff_t tap = 0; tap < kTaps; ++tap, sum += in_.channels)
      kernels_->add_rows(1, in_.channels, padded_taps + tap * transformed.channels, sum);
  }
}

}  // namespace muzero
