#include "maze/solver.h"

#include <algorithm>

namespace muzero::maze {

Solver::Solver(int grid)
    : grid_(grid),
      exits_(static_cast<size_t>(grid) * grid),
      queue_(exits_.size() + 1),
      came_from_(exits_.size() + 1) {
  for (int i = 0; i < grid * grid; ++i)
    cells_.push_back({static_cast<int16_t>(i / grid), static_cast<int16_t>(i % grid)});
}

void Solver::load(Walls walls) {
  const int grid = grid_;
  const int cells = grid * grid;
  const uint8_t* down = walls.passages;
  const uint8_t* right = down + cells;
  uint8_t* exits = exits_.data();
  // No passage leaves the grid, so a row's first cell may look at the end of the row before.
  for (int i = 0; i < cells; ++i) exits[i] = down[i] << 1 | right[i - 1] << 2 | right[i] << 3;
  for (int i = grid; i < cells; ++i) exits[i] |= down[i - grid];
}

std::span<const int> Solver::reachable_from(int start, int goal) {
  const std::array index_offsets{-grid_, grid_, -1, 1};
  // A move into a wall leads to this extra cell, which counts as already visited.
  const int sentinel = grid_ * grid_;
  std::ranges::fill(came_from_, -1);
  came_from_[start] = came_from_[sentinel] = start;
  queue_[0] = start;
  size_t count = 1;
  for (size_t next = 0; next < count && queue_[next] != goal; ++next) {
    const int from = queue_[next];
    const unsigned exits = exits_[from];
    // This is branch-free, since walls are random and branches on them would be mispredicted.
    for (int move = 0; move < 4; ++move) {
      const int to = sentinel + (-static_cast<int>(exits >> move & 1) &
                                 (from + index_offsets[move] - sentinel));
      const int previous = came_from_[to];
      const int is_new = previous >> 31;  // all ones if `to` is unvisited, and otherwise zero
      came_from_[to] = previous ^ ((previous ^ from) & is_new);
      queue_[count] = to;
      count -= is_new;
    }
  }
  return {queue_.data(), count};
}

std::span<const Cell> Solver::solve(int start, int goal) {
  reachable_from(goal, start);
  path_.assign(1, cells_[start]);
  for (int at = start; at != goal; at = came_from_[at]) path_.push_back(cells_[came_from_[at]]);
  return path_;
}

}  // namespace muzero::maze
