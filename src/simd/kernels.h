#pragma once

#include <array>
#include <cstddef>

#include "model/layers.h"
#include "model/optimizer.h"

namespace muzero {

// Kernels may read a vector past the end of a row, so everything that they read lies in a
// FloatBuffer. They never write past a row, and a row's result never depends on the other rows.

/// What follows a matrix product: out = activation(product + bias + addend). A null part is left
/// out.
struct Epilogue {
  const float* bias = nullptr;
  const float* addend = nullptr;
  ptrdiff_t addend_stride = 0;
  const int* addend_rows = nullptr;  // which row of the addend each row takes, if not its own
  Activation activation = Activation::none;
  float slope = 0;

  const float* addend_of(ptrdiff_t row) const {
    return addend + (addend_rows != nullptr ? addend_rows[row] : row) * addend_stride;
  }
};

/// A matrix product: c = epilogue(a × b), with a(i, k) = a[i × a_row + k × a_step].
/// Columns of b come in panels of Kernels::panel:
/// b(k, j) = b[j / panel × b_panel + k × b_step + j % panel].
struct Gemm {
  int rows, columns, depth;
  const float* a;
  ptrdiff_t a_row, a_step;
  const float* b;
  ptrdiff_t b_step, b_panel;
  float* c;
  ptrdiff_t c_row;
  Epilogue epilogue = {};
  bool b_is_cold = false;  // too big to stay in cache, so the next panel is fetched ahead
};

/// A run of Winograd tiles, numbered through the images of a batch, in transformed form: the
/// channels of tile t at position p lie at planes + p × plane_stride + t × channels.
struct Tiles {
  int size;  // output pixels along a tile's side
  int height, width, channels;
  int first, count;
  float* planes;
  ptrdiff_t plane_stride;
};

/// Rows that are normalised as a whole, then scaled and shifted by channel.
struct NormRows {
  int rows, size, channels;
  const float* scale;
  const float* shift;
};

/// Consecutive pixels, whose channels lie side by side.
struct Pixels {
  ptrdiff_t count;
  int channels;
};

/// Pixel values, from which a kernel subtracts a centre for each channel.
struct Centred {
  const float* values;
  const float* centres;
};

/// A block of truncated normals still to be drawn.
struct TruncatedNormalBlock {
  static constexpr int kSize = 512;
  using Column = std::array<double, kSize>;
  Column mean, scale, low, high, draws;
  std::array<uint64_t, kSize> keys;
};

/// The vectorised routines for one instruction set.
struct Kernels {
  const char* name;
  int panel;

  void (*gemm)(const Gemm&);
  /// Winograd's input transform. `zeros` has a zero for each channel, and serves as padding.
  void (*to_tiles)(const float* images, const float* zeros, const Tiles&);
  /// Winograd's output transform. The epilogue's addend has one row for each image.
  void (*from_tiles)(const Tiles&, const Epilogue&, float* images);

  void (*activate)(Activation, float slope, size_t count, float* values);
  void (*activation_gradient)(Activation, float slope, size_t count, const float* outputs,
                              float* gradients);
  void (*layer_norm)(const NormRows&, const float* in, float* out);
  /// Adds to the three gradients that it puts out.
  void (*layer_norm_gradient)(const NormRows&, const float* in, const float* out_gradient,
                              float* in_gradient, float* scale_gradient, float* shift_gradient);
  /// For each channel, adds Σ a to `sums` and Σ a × b to `products`.
  void (*add_channel_sums)(const Pixels&, Centred a, Centred b, double* sums, double* products);
  /// out = in × scale + shift, by channel.
  void (*scale_channels)(const Pixels&, Centred in, const float* scales, const float* shifts,
                         float* out);
  /// Writes or adds (out_gradient − in × slope) × scale, by channel.
  void (*batch_norm_gradient)(const Pixels&, Centred in, Centred out_gradient, const float* slopes,
                              const float* scales, bool accumulate, float* in_gradient);
  void (*rescale)(int rows, int size, const float* in, float* out);
  /// Writes each row's log Σ exp too.
  void (*softmax)(int rows, int size, const float* logits, float* out, float* log_sums);
  /// The mean position under each row's softmax, counted from the middle of the row.
  void (*mean_bin)(int rows, int size, const float* logits, float* out);
  /// The mean of `values` under each row's softmax.
  void (*softmax_mean)(int rows, int size, const float* logits, const float* values, float* out);
  /// Adds `rows` rows of `size` to `sum`.
  void (*add_rows)(int rows, size_t size, const float* in, float* sum);
  float (*sum_of_squares)(size_t count, const float* values);
  void (*optimize)(const OptimizerStep&, size_t count, const float* gradients, float* parameters,
                   float* first_moment, float* second_moment);

  /// Fills `draws`, with NaN where this attempt was rejected.
  void (*try_truncated_normal)(TruncatedNormalBlock&, int count, uint64_t attempt);
  /// Multiplies and adds in registers alone, and returns how many operations it did.
  double (*run_peak_flops)(int repeats);
};

/// Every instruction set that this processor has, best first.
const std::vector<const Kernels*>& supported_kernels();

/// The best instruction set, or the one that $MUZERO_SIMD names.
const Kernels& default_kernels();

}  // namespace muzero
