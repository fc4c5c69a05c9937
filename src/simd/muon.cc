#include "simd/muon.h"

#include <cmath>

#include "core/buffer.h"

namespace muzero {
namespace {

// With these coefficients the iteration does not converge, but it brings the singular values to
// between about 0.7 and 1.2 in few steps.
constexpr float kLinear = 3.4445F, kCubic = -4.775F, kQuintic = 2.0315F;
constexpr int kIterations = 4;
constexpr float kLeastNorm = 1e-15F;

/// c = aᵀb for matrices of `size` columns, where that is known to be symmetric. Only the panels'
/// parts down to the diagonal are multiplied, and the rest is mirrored.
void symmetric_product(const Kernels& kernels, int rows, int size, const float* a, const float* b,
                       float* c) {
  constexpr int kRowsInCache = 128;
  const int panel = kernels.panel;
  for (ptrdiff_t row = 0; row < rows; row += kRowsInCache) {
    for (int column = 0; column < size; column += panel) {
      const int width = std::min(panel, size - column);
      kernels.gemm({column + width,
                    width,
                    std::min(kRowsInCache, rows - static_cast<int>(row)),
                    a + row * size,
                    1,
                    size,
                    b + row * size + column,
                    size,
                    panel,
                    c + column,
                    size,
                    {.addend = row > 0 ? c + column : nullptr, .addend_stride = size}});
    }
  }
  for (int column = panel; column < size; column += panel) {
    kernels.transpose({column, std::min(panel, size - column), c + column, size,
                       c + ptrdiff_t{column} * size, size});
  }
}

/// Runs the Newton-Schulz iteration x ← x (a + b xᵀx + c (xᵀx)²) on a tall matrix, and returns the
/// product of all its factors. The steps update the small matrix xᵀx in place of x. All these
/// square matrices are polynomials in it, so their products are symmetric.
const float* orthogonalizing_factor(const Kernels& kernels, int rows, int columns, const float* x) {
  thread_local std::array<FloatBuffer, 4> buffers;
  const size_t square = static_cast<size_t>(columns) * columns;
  float* gram = buffers[0].grow_to(square);
  float* factor = buffers[1].grow_to(square);
  float* all_factors = buffers[2].grow_to(square);
  float* spare = buffers[3].grow_to(square);
  const auto multiply = [&](const float* a, const float* b, float* product) {
    symmetric_product(kernels, columns, columns, a, b, product);
  };

  symmetric_product(kernels, rows, columns, x, x, gram);
  for (int step = 0; step < kIterations; ++step) {
    multiply(gram, gram, spare);
    kernels.add_scaled(square, kQuintic, spare, false, factor);
    kernels.add_scaled(square, kCubic, gram, true, factor);
    for (size_t i = 0; i < square; i += columns + 1) factor[i] += kLinear;
    if (step == 0) {
      std::copy_n(factor, square, all_factors);
    } else {
      multiply(all_factors, factor, spare);
      std::swap(all_factors, spare);
    }
    if (step + 1 == kIterations) break;
    multiply(gram, factor, spare);
    multiply(factor, spare, gram);
  }
  return all_factors;
}

/// Writes `matrix` to `out` with its singular values brought near 1. It also normalises `matrix` in
/// place.
void orthogonalize(const Kernels& kernels, int rows, int columns, float* matrix, float* out) {
  const size_t size = static_cast<size_t>(rows) * columns;
  const float norm = std::max(std::sqrt(kernels.sum_of_squares(size, matrix)), kLeastNorm);
  kernels.add_scaled(size, 1 / norm, matrix, false, matrix);
  if (rows >= columns) {
    const float* factor = orthogonalizing_factor(kernels, rows, columns, matrix);
    kernels.gemm(
        {rows, columns, columns, matrix, columns, 1, factor, columns, kernels.panel, out, columns});
    return;
  }
  kernels.transpose({rows, columns, matrix, columns, out, rows});
  const float* factor = orthogonalizing_factor(kernels, columns, rows, out);
  thread_local FloatBuffer buffer;
  // Rows of a power of two in length would all compete for the same few sets of the cache.
  float* panel = buffer.grow_to(static_cast<size_t>(rows) * kernels.panel);
  for (int first = 0; first < columns; first += kernels.panel) {
    const int width = std::min(kernels.panel, columns - first);
    kernels.copy_rows(rows, width, matrix + first, columns, panel, kernels.panel);
    kernels.gemm(
        {rows, width, rows, factor, rows, 1, panel, kernels.panel, 0, out + first, columns});
  }
}

}  // namespace

void muon_step(const Kernels& kernels, const OptimizerStep& step, const MuonMatrix& matrix) {
  thread_local FloatBuffer buffer, result;
  const size_t size = static_cast<size_t>(matrix.rows) * matrix.columns;
  float* __restrict nesterov = buffer.grow_to(size);
  float* __restrict momentum = matrix.momentum;
  const float kept = step.beta1;
  const float fresh = (1 - step.beta1) * step.gradient_factor;
  for (size_t i = 0; i < size; ++i) {
    momentum[i] = kept * momentum[i] + fresh * matrix.gradients[i];
    nesterov[i] = kept * momentum[i] + fresh * matrix.gradients[i];
  }
  float* direction = result.grow_to(size);
  orthogonalize(kernels, matrix.rows, matrix.columns, nesterov, direction);
  // The least norm is 1, so that a direction of next to nothing is not scaled up.
  const float norm = std::max(std::sqrt(kernels.sum_of_squares(size, direction)), 1.0F);
  const float rate = step.muon_rate * std::sqrt(static_cast<float>(size)) / norm;
  const float shrink = step.shrink;
  for (size_t i = 0; i < size; ++i)
    matrix.weights[i] = shrink * matrix.weights[i] - rate * direction[i];
}

}  // namespace muzero
