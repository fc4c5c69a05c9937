#pragma once

#include "model/graph.h"
#include "simd/matrix.h"

namespace muzero {

/// The Winograd tile that costs least for this layer, or 0 if direct convolution is cheaper or the
/// layer is of another kind.
int choose_winograd_tile(const Node& node, int in_channels);

/// A 3×3 convolution with a stride and padding of 1, computed on Winograd tiles.
class WinogradConvolution {
 public:
  /// Where the weights lie: the one for (output channel, tap, input channel) is at
  /// `first + output × output_step + tap × tap_step + input × input_step`.
  struct Weights {
    const float* first;
    ptrdiff_t output_step, tap_step, input_step;
  };

  /// `cold` says that the weights will have left the cache between uses.
  WinogradConvolution(const Kernels& kernels, const Shape& in, int out_channels, int tile,
                      bool cold);

  /// How many values a tile has once it is transformed.
  static int positions(int tile) { return (tile + 2) * (tile + 2); }

  /// Transforms and packs the weights, each times its output channel's scale if there are any.
  void load(const Weights& weights, const float* scales = nullptr);

  int tiles_per_image() const;
  /// How many tiles to run at a time.
  int block() const;
  /// Runs `count` tiles, which are numbered through the images of a batch.
  void run(int first, int count, const float* in, Epilogue epilogue, float* out) const;

 private:
  const Kernels* kernels_;
  Shape in_;
  int out_channels_, tile_;
  PackedMatrices matrices_;  // one for each position
  FloatBuffer zeros_;
};

}  // namespace muzero
