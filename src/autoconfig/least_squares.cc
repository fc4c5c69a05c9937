#include "autoconfig/least_squares.h"

#include <algorithm>

namespace muzero {

NestedLeastSquares::NestedLeastSquares(size_t features, size_t targets)
    : features_(features), width_(features + targets), products_(width_ * width_) {}

void NestedLeastSquares::add(std::span<const double> row) {
  ++rows_;
  for (size_t i = 0; i < width_; ++i) {
    const double factor = row[i];
    if (factor == 0) continue;
    for (size_t j = i; j < width_; ++j) products_[i * width_ + j] += factor * row[j];
  }
}

// Gaussian elimination takes one feature at a time out of all the later columns. A target's
// diagonal entry is then the sum of its squared residuals.
std::vector<std::vector<double>> NestedLeastSquares::errors() const {
  constexpr double kLeastNewShare = 1e-6;
  std::vector<double> reduced = products_;
  std::vector<std::vector<double>> errors;
  double used = 0;
  for (size_t k = 0; k <= features_; ++k) {
    std::vector<double>& by_target = errors.emplace_back();
    for (size_t i = features_; i < width_; ++i)
      by_target.push_back(std::max(reduced[i * width_ + i], 0.0) * rows_ /
                          ((rows_ - used) * (rows_ - used)));
    const double* pivot_row = &reduced[k * width_];
    // A feature that the earlier ones already span adds nothing.
    if (k == features_ || pivot_row[k] <= kLeastNewShare * products_[k * width_ + k]) continue;
    ++used;
    for (size_t i = k + 1; i < width_; ++i) {
      const double factor = pivot_row[i] / pivot_row[k];
      for (size_t j = i; j < width_; ++j) reduced[i * width_ + j] -= factor * pivot_row[j];
    }
  }
  return errors;
}

}  // namespace muzero
