#pragma once

#include <algorithm>
#include <array>

namespace muzero {

/// A way to cut a 3×3 convolution into tiles, each with `size` output pixels along a side.
struct WinogradTile {
  int size;
  int stride;

  /// The number of input pixels along a side, which is also the number of multiplications.
  constexpr int side() const { return (size - 1) * stride + 3; }
  /// How many different transformed weights those products use.
  constexpr int filter_side() const { return size + 2; }
  /// Which of them a product uses.
  constexpr int filter_of(int product) const { return std::min(product, size + 1); }
  bool operator==(const WinogradTile&) const = default;
};

inline constexpr std::array<WinogradTile, 5> kWinogradTiles{
    {{2, 1}, {3, 1}, {4, 1}, {5, 1}, {5, 2}}};

/// A linear map from `columns` numbers to `rows`. It is applied along both axes of a tile.
struct TileMatrix {
  static constexpr int kMost = 11;
  using Row = std::array<double, kMost>;

  int rows, columns;
  std::array<Row, kMost> at{};

  constexpr TileMatrix transposed() const {
    TileMatrix result{columns, rows};
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) result.at[j][i] = at[i][j];
    }
    return result;
  }
};

/// Cook and Toom's matrices for one side of a tile:
/// outputs = output × ((filter × taps) ⊙ (input × values)). Their transposes give the gradients.
///
/// With a stride of 2, the outer taps read only the even values, so they are a two-tap filter with
/// a stride of 1. The middle tap multiplies each odd value as it is.
struct WinogradMatrices {
  TileMatrix input, filter, output;

  constexpr explicit WinogradMatrices(WinogradTile tile)
      : input{tile.side(), tile.side()},
        filter{tile.filter_side(), 3},
        output{tile.size, tile.side()} {
    // Small interpolation points, paired with their negated reciprocals, give the least rounding
    // error. The last point is infinity.
    constexpr TileMatrix::Row kPoints{0, 1, -1, 0.5, -2, -0.5};
    const auto [size, stride] = tile;
    const int taps = stride == 1 ? 3 : 2;
    const int last = size + taps - 2;
    for (int j = 0; j <= last; ++j) {
      // The coefficients of the product of (x − point) over all the other finite points.
      TileMatrix::Row polynomial{1};
      double at_own_point = 1;
      for (int other = 0; other < last; ++other) {
        if (other == j) continue;
        for (int i = last; i >= 0; --i)
          polynomial[i] = (i > 0 ? polynomial[i - 1] : 0) - kPoints[other] * polynomial[i];
        at_own_point *= kPoints[j] - kPoints[other];
      }
      for (int i = 0, value = 0; i <= last; ++i, value += stride)
        input.at[j][value] = polynomial[i];
      double power = 1;
      for (int i = 0, tap = 0; j < last && i < std::max(size, taps); ++i, tap += stride) {
        if (i < taps) filter.at[j][tap] = power / at_own_point;
        if (i < size) output.at[i][j] = power;
        power *= kPoints[j];
      }
    }
    filter.at[last][2] = 1;
    output.at[size - 1][last] = 1;
    if (stride == 1) return;
    filter.at[last + 1][1] = 1;
    for (int i = 0; i < size; ++i)
      input.at[last + 1 + i][2 * i + 1] = output.at[i][last + 1 + i] = 1;
  }
};

}  // namespace muzero
