#pragma once

#include <array>
#include <cstddef>

#include "model/layers.h"
#include "model/optimizer.h"
#include "simd/winograd_matrices.h"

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

/// An activation's slope below zero. It is 1 unless the activation is a ReLU or a leaky one.
inline float slope_of(Activation activation, float slope) {
  return activation == Activation::relu || activation == Activation::leaky_relu ? slope : 1;
}

/// Two int16 numbers: those at k and at k + (depth + 1) / 2 along the depth of a product.
using Int16Pair = int32_t;

/// A matrix product: c = epilogue(a × b), with a(i, k) = a[i × a_row + k × a_step].
/// Columns of b come in panels of Kernels::panel:
/// b(k, j) = b[j / panel × b_panel + k × b_step + j % panel].
template <class Element>
struct Product {
  int rows, columns, depth;
  const Element* a;
  ptrdiff_t a_row, a_step;
  const Element* b;
  ptrdiff_t b_step, b_panel;
  float* c;
  ptrdiff_t c_row;
  Epilogue epilogue = {};
  bool b_is_cold = false;  // too big to stay in cache, so the next panel is fetched ahead
  /// For an int16 product, whose depth counts pairs, these are the quantisation steps of each row
  /// of a and each column of b.
  const float* a_scales = nullptr;
  const float* b_scales = nullptr;
};
using Gemm = Product<float>;

/// A matrix to be rounded to int16, with a scale for each of its rows or each of its columns. Both
/// results are written in whole vectors.
struct Rounding {
  int rows, columns;
  const float* in;
  ptrdiff_t in_row;
  Int16Pair* pairs;
  ptrdiff_t pairs_stride;  // between rows, or between panels of columns
  float* scales;
};

struct Transposition {
  int rows, columns;  // of the input
  const float* in;
  ptrdiff_t in_row;
  float* out;
  ptrdiff_t out_row;
  bool accumulate = false;
};

/// An output pixel of a convolution that reads a given input pixel, and the tap that it does so by.
struct PixelUse {
  int tap, output_pixel;
};
/// Input pixel p has the uses from list[starts[p]] up to list[starts[p + 1]].
struct PixelUses {
  int pixels, in_channels, out_channels;
  const int* starts;
  const PixelUse* list;
};

/// The arrays of a convolution. An array's gradient is transformed like the array itself. The
/// filter is an image of 3×3 pixels for each output channel.
enum class TileArray : uint8_t { input, filter, output };

/// A run of Winograd tiles, numbered through the images of a batch, in transformed form: the
/// channels of tile t at position p lie at planes + p × plane_stride + t × tile_stride.
struct Tiles {
  WinogradTile tile;
  TileArray array;
  int height, width, channels;
  int first, count;
  ptrdiff_t tile_stride, plane_stride;
  float* planes = nullptr;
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

/// The parameters of truncated normals still to be drawn. Each array has room for kSize.
struct TruncatedNormalBlock {
  static constexpr int kSize = 256;
  const double *mean, *scale, *low, *high;
  const uint64_t* keys;
};

/// The vectorised routines for one instruction set.
struct Kernels {
  const char* name;
  int panel;
  /// Whether int16 products have about twice the peak rate of float32 ones on this processor.
  bool has_fast_int16;
  /// These two are options that tell layers which of the routines below to use.
  bool uses_int16 = false;
  bool skips_zeros = true;

  int lanes() const { return panel / 2; }

  void (*gemm)(const Gemm&);
  /// Gives the same result as `gemm`, but skips the zeros of a. Either a_step or a_row must be 1.
  void (*sparse_gemm)(const Gemm&);
  /// The product for very few columns, which lie as b(k, j) = b[j × b_panel + k], padded with
  /// zeros.
  void (*dot_products)(const Gemm&);
  void (*int16_gemm)(const Product<Int16Pair>&);
  void (*round_rows)(const Rounding&);
  /// Within a panel, the rows of pairs lie `pairs_step` apart.
  void (*round_columns)(const Rounding&, ptrdiff_t pairs_step);
  void (*transpose)(const Transposition&);
  /// Unlike the other kernels, it never reads past the end of a row.
  void (*copy_rows)(int rows, int size, const float* in, ptrdiff_t in_row, float* out,
                    ptrdiff_t out_row);
  int (*count_nonzeros)(int count, const float* values);
  /// Both add to their last argument, for one image. Weights lie as [tap][input][output].
  void (*sparse_convolution)(const PixelUses&, const float* image, const float* weights,
                             float* out);
  void (*sparse_convolution_gradient)(const PixelUses&, const float* image,
                                      const float* out_gradient, float* weight_gradients);
  /// Transforms pixels to planes. `zeros` has a zero for each channel, and serves as padding.
  void (*to_tiles)(const float* images, const float* zeros, const Tiles&);
  /// The transpose of that transform. The epilogue's addend has one row for each image.
  void (*from_tiles)(const Tiles&, const Epilogue&, float* images);

  void (*activate)(Activation, float slope, size_t count, float* values);
  void (*activation_gradient)(Activation, float slope, size_t count, const float* outputs,
                              float* gradients);
  /// Applies a leaky ReLU with that slope to the result. A slope of 1 changes nothing.
  void (*layer_norm)(const NormRows&, float slope, const float* in, float* out);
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
  /// The mean of `values` under each row's softmax.
  void (*softmax_mean)(int rows, int size, const float* logits, const float* values, float* out);
  /// The squared distance between each row of a and the same row of b.
  void (*squared_distances)(int rows, int size, const float* a, const float* b, float* out);
  /// Writes or adds factor × in.
  void (*add_scaled)(size_t count, float factor, const float* in, bool accumulate, float* sum);
  /// Adds `rows` rows of `size` to `sum`.
  void (*add_rows)(int rows, size_t size, const float* in, float* sum);
  float (*sum_of_squares)(size_t count, const float* values);
  void (*optimize)(const OptimizerStep&, size_t count, const float* gradients, float* parameters,
                   float* first_moment, float* second_moment);

  bool (*are_valid_normals)(const TruncatedNormalBlock&, int count);
  /// Fills `draws`, with NaN where this attempt was rejected.
  void (*try_truncated_normal)(const TruncatedNormalBlock&, int count, uint64_t attempt,
                               double* draws);
  /// Multiplies and adds in registers alone, and returns how many operations it did.
  double (*run_peak_flops)(int repeats);
};

/// Every instruction set that this processor has, best first.
const std::vector<const Kernels*>& supported_kernels();

/// The best instruction set, or the one that $MUZERO_SIMD names. With $MUZERO_SKIP_ZEROS=0, no
/// product skips zeros.
const Kernels& default_kernels();

/// The same routines, for layers that multiply in int16.
const Kernels& in_int16(const Kernels& kernels);

}  // namespace muzero
