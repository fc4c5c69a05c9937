#include "simd/linear_layer.h"

namespace muzero {
namespace {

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

/// Winograd tiles read whole vectors and a program's input has no slack after it, so they are used
/// only if the channels fill whole vectors.
std::optional<WinogradTile> inference_tile(const Node& node, int in_channels) {
  return fills_vectors(in_channels) ? choose_winograd_tile(node, in_channels) : std::nullopt;
}

}  // namespace

LinearLayer::LinearLayer(const Kernels& kernels, const Graph& graph, const Node& node,
                         const Node* action, bool cold)
    : node_(&node),
      action_(action),
      actions_(graph.actions),
      in_(graph.input_shape(action != nullptr ? *action : node)),
      stored_channels_(graph.input_shape(node).channels),
      taps_(graph.fan_in(node) / stored_channels_),
      bias_(node.shape.channels),
      action_table_(action != nullptr ? static_cast<size_t>(actions_) * node.shape.size() : 0) {
  if (const std::optional<WinogradTile> tile = inference_tile(node, in_.channels)) {
    winograd_.emplace(kernels, in_, node.shape, *tile, cold);
    return;
  }
  // An observation's values may differ in scale by more than int16 can hold.
  const bool reads_observation = graph.reads_observation(node);
  matrix_ = PackedMatrices(kernels, taps_ * in_.channels, node.shape.channels,
                           {1, cold, !reads_observation});
  if (node.op == Op::conv && reads_observation) sparse_.emplace(kernels, node, in_);
}

int64_t LinearLayer::packed_size(const Graph& graph, const Node& node) {
  const int channels = graph.input_shape(node).channels;
  const std::optional<WinogradTile> tile = choose_winograd_tile(node, channels);
  return int64_t{node.shape.channels} *
         (tile ? tile->filter_side() * tile->filter_side() * channels : graph.fan_in(node));
}

void LinearLayer::load(const float* weights, const std::vector<float>& scale,
                       const std::vector<float>& shift) {
  std::ranges::copy(shift, bias_.data());
  if (action_ != nullptr) load_action_table(weights, scale);
  if (winograd_) {
    winograd_->load(weights, stored_channels_, scale.data());
    return;
  }
  const int depth = taps_ * in_.channels;
  thread_local FloatBuffer scratch;
  if (action_ != nullptr || std::ranges::count(scale, 1.0F) < std::ssize(scale)) {
    float* scaled = scratch.grow_to(scale.size() * depth);
    for (const float factor : scale) {
      for (int tap = 0; tap < taps_; ++tap, weights += stored_channels_)
        scaled = std::transform(weights, weights + in_.channels, scaled,
                                [=](float weight) { return weight * factor; });
    }
    weights = scratch.data();
  }
  matrix_.load_columns({weights, depth});
  if (sparse_) sparse_->load(weights);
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
    matrix_.multiply(rows, in, out, epilogue);
  } else if (winograd_) {
    in_blocks(int64_t{rows} * winograd_->tiles_per_image(), winograd_->block(), pool,
              [&](int64_t first, int count) {
                winograd_->run(static_cast<int>(first), count, in, epilogue, out);
              });
  } else if (sparse_ && epilogue.addend == nullptr && sparse_->suits(rows, in)) {
    sparse_->run(rows, in, epilogue, out);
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
    matrix_.multiply(count, in + first * in_.channels, out + first * channels, epilogue);
    return;
  }
  thread_local FloatBuffer scratch;
  float* gathered = scratch.grow_to(static_cast<size_t>(count) * patches.size());
  patches.gather(in, first, count, gathered);
  matrix_.multiply(count, gathered, out + first * channels, epilogue);
}

}  // namespace muzero
