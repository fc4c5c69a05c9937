#include "simd/muon.h"

#include <cmath>

#include "core/buffer.h"

namespace muzero {
namespace {

// These coefficients do not converge. They reach values from about 0.7 to 1.2 in few iterations.
constexpr float kLinear = 3.4445F, kCubic = -4.775F, kQuintic = 2.0315F;
constexpr int kIterations = 4;
constexpr float kLeastNorm = 1e-15F;

void transpose(ptrdiff_t rows, ptrdiff_t columns, const float* in, float* out) {
  for (ptrdiff_t row = 0; row < rows; ++row) {
    for (ptrdiff_t column = 0; column < columns; ++column)
      out[column * rows + row] = in[row * columns + column];
  }
}

/// Runs the Newton-Schulz iteration x ← x (a + b xᵀx + c (xᵀx)²). Only the first and last products
/// involve x: the steps between update the small matrix xᵀx, and gather their factors into one.
void orthogonalize_tall(const Kernels& kernels, int rows, int columns, float* x) {
  thread_local std::array<FloatBuffer, 5> buffers;
  const size_t size = static_cast<size_t>(rows) * columns;
  const size_t square = static_cast<size_t>(columns) * columns;
  float* gram = buffers[0].grow_to(square);
  float* factor = buffers[1].grow_to(square);
  float* all_factors = buffers[2].grow_to(square);
  float* spare = buffers[3].grow_to(square);
  float* scaled = buffers[4].grow_to(size);
  const auto multiply = [&](const float* a, const float* b, float* product, int height) {
    kernels.gemm(
        {height, columns, columns, a, columns, 1, b, columns, kernels.panel, product, columns});
  };

  const float shrink = 1 / std::max(std::sqrt(kernels.sum_of_squares(size, x)), kLeastNorm);
  for (size_t i = 0; i < size; ++i) scaled[i] = shrink * x[i];
  kernels.gemm(
      {columns, columns, rows, scaled, 1, columns, scaled, columns, kernels.panel, gram, columns});
  for (int step = 0; step < kIterations; ++step) {
    multiply(gram, gram, factor, columns);
    for (size_t i = 0; i < square; ++i) factor[i] = kQuintic * factor[i] + kCubic * gram[i];
    for (size_t i = 0; i < square; i += columns + 1) factor[i] += kLinear;
    if (step == 0) {
      std::copy_n(factor, square, all_factors);
    } else {
      multiply(all_factors, factor, spare, columns);
      std::swap(all_factors, spare);
    }
    if (step + 1 == kIterations) break;
    multiply(gram, factor, spare, columns);
    multiply(factor, spare, gram, columns);
  }
  multiply(scaled, all_factors, x, rows);
}

void orthogonalize(const Kernels& kernels, int rows, int columns, float* matrix) {
  if (rows >= columns) {
    orthogonalize_tall(kernels, rows, columns, matrix);
    return;
  }
  thread_local FloatBuffer buffer;
  float* tall = buffer.grow_to(static_cast<size_t>(rows) * columns);
  transpose(rows, columns, matrix, tall);
  orthogonalize_tall(kernels, columns, rows, tall);
  transpose(columns, rows, tall, matrix);
}

}  // namespace

void muon_step(const Kernels& kernels, const OptimizerStep& step, const MuonMatrix& matrix) {
  thread_local FloatBuffer buffer;
  const size_t size = static_cast<size_t>(matrix.rows) * matrix.columns;
  float* __restrict direction = buffer.grow_to(size);
  float* __restrict momentum = matrix.momentum;
  const float kept = step.beta1;
  const float fresh = (1 - step.beta1) * step.gradient_factor;
  for (size_t i = 0; i < size; ++i) {
    momentum[i] = kept * momentum[i] + fresh * matrix.gradients[i];
    direction[i] = kept * momentum[i] + fresh * matrix.gradients[i];
  }
  orthogonalize(kernels, matrix.rows, matrix.columns, direction);
  // The least norm is 1, so that a direction of next to nothing is not scaled up.
  const float norm = std::max(std::sqrt(kernels.sum_of_squares(size, direction)), 1.0F);
  const float rate = step.muon_rate * std::sqrt(static_cast<float>(size)) / norm;
  const float shrink = step.shrink;
  for (size_t i = 0; i < size; ++i)
    matrix.weights[i] = shrink * matrix.weights[i] - rate * direction[i];
}

}  // namespace muzero
