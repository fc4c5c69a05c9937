#pragma once

#include <functional>

#include "core/buffer.h"
#include "simd/kernels.h"

namespace muzero {

/// Rows of a matrix that lie `stride` floats apart.
template <class Float>
struct Rows {
  Float* first;
  ptrdiff_t stride;
};

/// Whether a product with a matrix of that size is computed in int16. A smaller one would not repay
/// the rounding of its input.
bool multiplies_in_int16(const Kernels& kernels, int depth, int columns);

/// The right-hand matrices of products, packed for the kernel that suits their shape. The choice
/// never depends on the batch, so a row's result does not either.
class PackedMatrices {
 public:
  struct Options {
    int count = 1;
    /// Whether the matrices will have left the cache between uses.
    bool cold = false;
    bool allows_int16 = true;
  };

  PackedMatrices() = default;
  PackedMatrices(const Kernels& kernels, int depth, int columns, const Options& options);

  /// Sets the only matrix, from its rows or from its columns.
  void load_rows(Rows<const float> rows);
  void load_columns(Rows<const float> columns);

  /// Takes a panel's first column, and writes its rows of Kernels::panel floats to `panels`, for
  /// each matrix in turn.
  using PanelWriter = std::function<void(int first_column, Rows<float> panels)>;
  /// Sets several matrices.
  void load_panels(const PanelWriter& write);

  /// out = epilogue(in × matrix).
  void multiply(int rows, Rows<const float> in, Rows<float> out, const Epilogue& epilogue = {},
                int matrix = 0) const;
  /// The same for rows with no gaps.
  void multiply(int rows, const float* in, float* out, const Epilogue& epilogue = {}) const {
    multiply(rows, {in, depth_}, {out, columns_}, epilogue);
  }

 private:
  enum class Layout : uint8_t {
    float_panels,
    int16_panels,
    columns,  // too few to fill a vector
  };

  void multiply_in_int16(int rows, Rows<const float> in, Rows<float> out, const Epilogue& epilogue,
                         int matrix) const;

  const Kernels* kernels_ = nullptr;
  int depth_ = 0, columns_ = 0, count_ = 0;
  bool cold_ = false;
  Layout layout_ = Layout::float_panels;
  ptrdiff_t padded_columns_ = 0;
  ptrdiff_t part_size_ = 0;    // of a panel, or of a column
  ptrdiff_t matrix_size_ = 0;  // both sizes count floats, or int16 pairs
  FloatBuffer floats_;
  Buffer<Int16Pair> pairs_;
  FloatBuffer units_;  // the int16 quantisation steps, by matrix and column
};

/// The gradient of a layer's weights: sum[i][j] += Σ over rows of a[row][i] × b[row][j].
struct OuterProducts {
  int rows;
  int a_size, b_size;
  Rows<const float> a, b;
  Rows<float> sum;
  bool accumulate = true;  // or else the sum is overwritten
  bool in_int16 = false;
};
void add_outer_products(const Kernels& kernels, const OuterProducts& products);

}  // namespace muzero
