#pragma once

#include "muzero/game.h"

namespace muzero {

/// One of a square grid's eight symmetries. In `bits`, 1 mirrors left and right, 2 mirrors top and
/// bottom, and 4 then transposes. Any rectangle has the first four.
struct GridSymmetry {
  int bits, rows, columns;

  /// The row-major index that the cell at `index` is mapped to.
  int map_cell(int index) const {
    const int column = (bits & 1) != 0 ? columns - 1 - index % columns : index % columns;
    const int row = (bits & 2) != 0 ? rows - 1 - index / columns : index / columns;
    return (bits & 4) != 0 ? column * columns + row : row * columns + column;
  }

  /// The permutation of a row-major array that has `depth` entries for each cell.
  std::vector<int> permutation(int depth) const {
    std::vector<int> destinations(static_cast<size_t>(rows) * columns * depth);
    for (int i = 0; i < std::ssize(destinations); ++i)
      destinations[i] = map_cell(i / depth) * depth + i % depth;
    return destinations;
  }
};

}  // namespace muzero
