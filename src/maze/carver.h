#pragma once

#include <optional>

#include "core/random.h"
#include "maze/dataset.h"

namespace muzero::maze {

enum class Generator : uint8_t {
  dfs,
  prim,
  wilson,
  kruskal,
  recursive_division,
  percolation,
  dfs_percolation
};
inline const std::vector<std::string> kGeneratorNames{
    "gen_dfs",         "gen_prim",           "gen_wilson", "gen_kruskal", "gen_recursive_division",
    "gen_percolation", "gen_dfs_percolation"};

struct Carving {
  int grid = 5;
  Generator generator = Generator::dfs;
  int accessible_cells = INT32_MAX;
  int max_tree_depth = INT32_MAX;
  bool do_forks = true;
  bool randomized_stack = false;
  double p = 0.4;
  std::optional<Cell> start;
};

/// Makes passages, as maze-dataset's generators of the same names do.
class Carver {
 public:
  explicit Carver(const Carving& carving);

  /// The walls hold until the next call.
  Walls carve(Random& random);
  Cell start() const { return start_; }
  /// True only if every cell can be reached, though it may be false then too.
  bool spans_grid() const { return spans_grid_; }

 private:
  void open(int cell, int move);
  void backtrack(Random& random);
  void erase_loops(Random& random);
  void join_sets(Random& random);
  void divide(Random& random);
  void percolate(Random& random);

  Carving carving_;
  int grid_, cells_;
  std::array<int, 4> steps_;
  std::vector<uint8_t> passages_;
  std::vector<uint8_t> inside_;  // for each cell, a bit for each move that stays in the grid
  std::vector<uint8_t> marks_;
  std::vector<int> stack_;
  Cell start_;
  bool spans_grid_ = true;
};

}  // namespace muzero::maze
