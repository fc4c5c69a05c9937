#pragma once

#include <span>
#include <vector>

namespace muzero {

/// Fits several targets by least squares on the first k features, for every k at once.
class NestedLeastSquares {
 public:
  NestedLeastSquares(size_t features, size_t targets);

  /// The row has the features, and then the targets.
  void add(std::span<const double> row);

  /// Entry [k][target] estimates the mean squared error that a fit on the first k features would
  /// have on new rows, by generalised cross-validation. There must be more rows than features.
  std::vector<std::vector<double>> errors() const;

 private:
  size_t features_, width_;
  double rows_ = 0;
  std::vector<double> products_;  // the upper triangle of Σ row × rowᵀ
};

}  // namespace muzero
