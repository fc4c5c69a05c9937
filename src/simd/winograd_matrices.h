#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>

namespace muzero {

inline constexpr int kSmallestTile = 2;
inline constexpr int kLargestTile = 5;

/// Cook and Toom's matrices for `size` outputs of a three-tap filter from size + 2 products:
/// outputs = output × ((filter × taps) ⊙ (input × values)).
struct WinogradMatrices {
  static constexpr int kMost = kLargestTile + 2;
  using Row = std::array<double, kMost>;

  std::array<Row, kMost> input{};
  std::array<Row, kMost> filter{};
  std::array<Row, kMost> output{};

  constexpr explicit WinogradMatrices(int size) {
    // Small points paired with their negated reciprocals round least. The last is infinity.
    constexpr Row kPoints{0, 1, -1, 0.5, -2, -0.5};
    const int last = size + 1;
    for (int j = 0; j <= last; ++j) {
      // The coefficients of the product of (x − point) over all the other finite points.
      input[j][0] = 1;
      double at_own_point = 1;
      for (int other = 0; other < last; ++other) {
        if (other == j) continue;
        for (int i = last; i >= 0; --i)
          input[j][i] = (i > 0 ? input[j][i - 1] : 0) - kPoints[other] * input[j][i];
        at_own_point *= kPoints[j] - kPoints[other];
      }
      double power = 1;
      for (int i = 0; j < last && i < std::max(size, 3); ++i, power *= kPoints[j]) {
        if (i < 3) filter[j][i] = power / at_own_point;
        if (i < size) output[i][j] = power;
      }
    }
    filter[last][2] = 1;
    output[size - 1][last] = 1;
  }
};

}  // namespace muzero
