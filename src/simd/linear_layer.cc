#include "simd/linear_layer.h"

#include "simd/winograd_matrices.h"

namespace muzero {
namespace {

int tiles_in(const Shape& image, int tile) {
  return ((image.height + tile - 1) / tile) * ((image.width + tile - 1) / tile);
}

int positions(int tile) { return (tile + 2) * (tile + 2); }

/// The Winograd tile that costs least, or 0 if direct convolution is cheaper.
int choose_tile(const Node& node, int in_channels) {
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
    const double cost = (products + transforms) * positions(tile) * tiles_in(node.shape, tile);
    if (cost < least) {
      least = cost;
      best = tile;
    }
  }
  return best;
}

/// Splits `count` evenly into pieces of about `most`, and spreads them over the pool, if any.
template <class Task>
void in_blocks(int64_t count, int most, ThreadPool* pool, const Task& task) {
  const int threads = pool != nullptr ? pool->size() : 1;
  const int64_t blocks = ((count + most - 1) / most + threads - 1) / threads * threads;
  const int64_t piece = ((count + blocks - 1) / blocks + 5) / 6 * 6;
  const auto run = [&](int64_t begin, int64_t end) { task(begin, static_cast<int>(end - begin)); };
  if (pool != nullptr) {
    pool->for_ranges(count, piece, run);
  } else {
    for (int64_t begin = 0; begin < count; begin += piece)
      run(begin, std::min(begin + piece, count));
  }
}

float* scratch(size_t size) {
  thread_local FloatBuffer buffer;
  return buffer.grow_to(size);
}

}  // namespace

LinearLayer::LinearLayer(const Kernels& kernels, const Graph& graph, const Node& node,
                         const Node* action, bool cold)
    : kernels_(&kernels),
      node_(&node),
      action_(action),
      actions_(graph.actions),
      in_(graph.input_shape(action != nullptr ? *action : node)),
      stored_channels_(graph.input_shape(node).channels),
      taps_(graph.fan_in(node) / stored_channels_),
      tile_(choose_tile(node, in_.channels)),
      matrices_(kernels, (tile_ > 0 ? 1 : taps_) * in_.channels, node.shape.channels,
                tile_ > 0 ? positions(tile_) : 1, cold),
      bias_(node.shape.channels),
      action_table_(action != nullptr ? static_cast<size_t>(actions_) * node.shape.size() : 0),
      zeros_(tile_ > 0 ? in_.channels : 0) {}

int64_t LinearLayer::packed_size(const Graph& graph, const Node& node) {
  const int channels = graph.input_shape(node).channels;
  const int tile = choose_tile(node, channels);
  return int64_t{node.shape.channels} *
         (tile > 0 ? positions(tile) * channels : graph.fan_in(node));
}

void LinearLayer::load(const float* weights, const std::vector<float>& scale,
                       const std::vector<float>& shift) {
  std::ranges::copy(shift, bias_.data());
  if (action_ != nullptr) load_action_table(weights, scale);
  if (tile_ > 0) {
    load_winograd(weights, scale);
    return;
  }
  const ptrdiff_t fan_in = static_cast<ptrdiff_t>(taps_) * stored_channels_;
  std::vector<int> stored_at;
  for (int k = 0; k < fan_in; ++k) {
    if (k % stored_channels_ < in_.channels) stored_at.push_back(k);
  }
  matrices_.fill([&](int k, int out) { return weights[out * fan_in + stored_at[k]] * scale[out]; });
}

void LinearLayer::load_winograd(const float* weights, const std::vector<float>& scale) {
  constexpr int kWidestPanel = 32;
  using Lanes = std::array<double, kWidestPanel>;
  const auto filter = WinogradMatrices(tile_).filter;
  const int side = tile_ + 2;
  std::array<Lanes, 9> taps{};
  std::array<Lanes, 3> half{};
  for (int first = 0; first < node_->shape.channels; first += kernels_->panel) {
    const int width = std::min(kernels_->panel, node_->shape.channels - first);
    for (int in = 0; in < in_.channels; ++in) {
      for (int j = 0; j < width; ++j) {
        const float* kernel =
            weights + static_cast<ptrdiff_t>(first + j) * 9 * stored_channels_ + in;
        for (ptrdiff_t tap = 0; tap < 9; ++tap)
          taps[tap][j] = double{kernel[tap * stored_channels_]} * scale[first + j];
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

void LinearLayer::load_action_table(const float* weights, const std::vector<float>& scale) {
  const Node& node = *node_;
  const bool one_hot = action_->encoding == ActionEncoding::one_hot;
  std::vector<std::pair<int, int>> taps_inside;  // each with the pixel that it reads
  for (int pixel = 0; pixel < node.shape.pixels(); ++pixel) {
    // The action's planes are padded with zeros like the rest.
    taps_inside.clear();
    for (int tap = 0; tap < taps_; ++tap) {
      const int y = pixel / node.shape.width * node.stride - node.padding + tap / node.kernel;
      const int x = pixel % node.shape.width * node.stride - node.padding + tap % node.kernel;
      if (node.op == Op::dense || (y >= 0 && y < in_.height && x >= 0 && x < in_.width))
        taps_inside.emplace_back(tap, node.op == Op::dense ? tap : y * in_.width + x);
    }
    for (ptrdiff_t action = 0; action < actions_; ++action) {
      float* row =
          action_table_.data() + (action * node.shape.pixels() + pixel) * node.shape.channels;
      for (ptrdiff_t out = 0; out < node.shape.channels; ++out) {
        const float* plane =
            weights + out * taps_ * stored_channels_ + in_.channels + (one_hot ? action : 0);
        float sum = 0;
        for (const auto& [tap, read] : taps_inside) {
          sum +=
              plane[ptrdiff_t{tap} * stored_channels_] *
              (one_hot ? 1
                       : action_plane(action_->encoding, actions_, static_cast<int>(action), read));
        }
        row[out] = sum * scale[out];
      }
    }
  }
}

void LinearLayer::run(int rows, const float* in, const int* actions, const float* residual,
                      const Node& last, float* out, ThreadPool* pool) const {
  const Shape& shape = node_->shape;
  const bool acts = action_ != nullptr;
  const Epilogue epilogue{bias_.data(),    acts ? action_table_.data() : residual,
                          shape.size(),    acts ? actions : nullptr,
                          last.activation, last.slope};
  if (node_->op == Op::dense) {
    matrices_.multiply(rows, in, out, epilogue);
  } else if (tile_ > 0) {
    // A block has enough tiles to repay streaming the weights, but few enough to stay in cache.
    const int widest = std::max(in_.channels, shape.channels);
    const int most = widest <= 64 ? 24 : widest <= 128 ? 48 : 96;
    in_blocks(int64_t{rows} * tiles_in(shape, tile_), most, pool, [&](int64_t first, int count) {
      run_tiles(static_cast<int>(first), count, in, epilogue, out);
    });
  } else {
    in_blocks(int64_t{rows} * shape.pixels(), Patches(*node_, in_).block(), pool,
              [&](int64_t first, int count) { run_patches(first, count, in, epilogue, out); });
  }
}

void LinearLayer::run_patches(int64_t first, int count, const float* in, Epilogue epilogue,
                              float* out) const {
  const Patches patches(*node_, in_);
  const int pixels = node_->shape.pixels();
  const int channels = node_->shape.channels;
  // Rows are pixels now, not images.
  epilogue.addend_stride = channels;
  if (epilogue.addend_rows != nullptr) {
    thread_local std::vector<int> table_rows;
    table_rows.resize(count);
    for (int i = 0; i < count; ++i) {
      table_rows[i] = epilogue.addend_rows[(first + i) / pixels] * pixels +
                      static_cast<int>((first + i) % pixels);
    }
    epilogue.addend_rows = table_rows.data();
  } else if (epilogue.addend != nullptr) {
    epilogue.addend += first * channels;
  }
  if (patches.are_the_input()) {
    matrices_.multiply(count, in + first * in_.channels, out + first * channels, epilogue);
    return;
  }
  float* gathered = scratch(static_cast<size_t>(count) * patches.size());
  patches.gather(in, first, count, gathered);
  matrices_.multiply(count, gathered, out + first * channels, epilogue);
}

void LinearLayer::run_tiles(int first, int count, const float* in, const Epilogue& epilogue,
                            float* out) const {
  constexpr int kLine = 16;
  const Shape& shape = node_->shape;
  // An odd number of cache lines, so that the planes do not all compete for the same sets.
  const ptrdiff_t stride =
      (static_cast<ptrdiff_t>(count) * std::max(in_.channels, shape.channels) / kLine | 1) * kLine;
  // Each product overwrites the plane that the one before has just read, while that is in cache.
  float* products = scratch((positions(tile_) + 1) * stride);
  float* inputs = products + stride;
  kernels_->to_tiles(
      in, zeros_.data(),
      {tile_, shape.height, shape.width, in_.channels, first, count, inputs, stride});
  for (int p = 0; p < positions(tile_); ++p) {
    matrices_.multiply(count, inputs + p * stride, products + p * stride, {}, p);
  }
  kernels_->from_tiles(
      {tile_, shape.height, shape.width, shape.channels, first, count, products, stride}, epilogue,
      out);
}

}  // namespace muzero
