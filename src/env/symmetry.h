#pragma once

#include "muzero/game.h"

namespace muzero {

/// One of a square's eight symmetries, by its bits: 1 mirrors left and right, 2 top and bottom, and
/// 4 then swaps rows with columns. Any rectangle has the first four.
struct Reflection {
  int bits, rows, columns;

  int cell(int number) const {
    const int column = (bits & 1) != 0 ? columns - 1 - number % columns : number % columns;
    const int row = (bits & 2) != 0 ? rows - 1 - number / columns : number / columns;
    return (bits & 4) != 0 ? column * columns + row : row * columns + column;
  }

  /// Where each of `depth` entries for every cell goes.
  std::vector<int> entries(int depth) const {
    std::vector<int> places(static_cast<size_t>(rows) * columns * depth);
    for (int i = 0; i < std::ssize(places); ++i) places[i] = cell(i / depth) * depth + i % depth;
    return places;
  }
};

}  // namespace muzero
