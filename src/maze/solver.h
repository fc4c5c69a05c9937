#pragma once

#include <bit>

#include "maze/dataset.h"

namespace muzero::maze {

/// Breadth-first search over one maze at a time. An `int` cell is its row-major index.
class Solver {
 public:
  explicit Solver(int grid);

  void load(Walls walls);
  int number(Cell cell) const { return cell.row * grid_ + cell.column; }
  Cell cell(int index) const { return cells_[index]; }
  bool is_dead_end(int cell) const { return std::has_single_bit(exits_[cell]); }

  /// The cells reachable from `start`, nearest first. The search may stop early once it has reached
  /// `goal`. The result is valid until the next call.
  std::span<const int> reachable_from(int start, int goal = -1);
  /// A shortest path, including `start` and `goal`, which must be connected.
  std::span<const Cell> solve(int start, int goal);

 private:
  int grid_;
  std::vector<Cell> cells_, path_;
  std::vector<uint8_t> exits_;  // for each cell, a bit for each move that is open
  std::vector<int> queue_, came_from_;
};

}  // namespace muzero::maze
