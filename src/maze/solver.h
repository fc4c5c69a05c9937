#pragma once

#include <bit>

#include "maze/dataset.h"

namespace muzero::maze {

/// Breadth-first search over one maze at a time. Cells are numbered row by row.
class Solver {
 public:
  explicit Solver(int grid);

  void load(Walls walls);
  int number(Cell cell) const { return cell.row * grid_ + cell.column; }
  Cell cell(int number) const { return cells_[number]; }
  bool is_dead_end(int cell) const { return std::has_single_bit(exits_[cell]); }

  /// The cells that can be reached, nearest first, until the next call. It may stop at `goal`.
  std::span<const int> flood(int start, int goal = -1);
  /// A shortest path with both its ends, which must be connected.
  std::span<const Cell> solve(int start, int goal);

 private:
  int grid_;
  std::vector<Cell> cells_, path_;
  std::vector<uint8_t> exits_;  // a bit for each move
  std::vector<int> queue_, came_from_;
};

}  // namespace muzero::maze
