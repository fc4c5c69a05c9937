#pragma once

#include <optional>

#include "core/random.h"
#include "maze/dataset.h"

namespace muzero::maze {

/// The maze generation algorithms, in the order of kGeneratorNames.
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

/// A generation algorithm and its parameters, which have maze-dataset's names.
struct GeneratorOptions {
  int grid = 5;
  Generator generator = Generator::dfs;
  int accessible_cells = INT32_MAX;
  int max_tree_depth = INT32_MAX;
  bool do_forks = true;
  bool randomized_stack = false;
  double p = 0.4;  // the probability that percolation opens a passage
  std::optional<Cell> start;
};

/// Generates wall layouts, as maze-dataset's generators of the same names do.
class LayoutGenerator {
 public:
  explicit LayoutGenerator(const GeneratorOptions& options);

  /// Generates one layout. The returned view is valid until the next call.
  Walls generate(Random& random);
  /// The cell at which the last layout's generation started.
  Cell start() const { return start_; }
  /// True if every cell of the last layout is known to be reachable. False means unknown.
  bool fully_connected() const { return fully_connected_; }

 private:
  void open_passage(int cell, int move);
  void run_dfs(Random& random);
  void run_wilson(Random& random);
  void run_kruskal(Random& random);
  void run_recursive_division(Random& random);
  void run_percolation(Random& random);

  GeneratorOptions options_;
  int grid_, cell_count_;
  std::array<int, 4> index_offsets_;  // what each move adds to a cell's index
  std::vector<uint8_t> passages_;
  std::vector<uint8_t> moves_in_grid_;  // for each cell, a bit for each move that stays in the grid
  // Scratch space, which each algorithm uses in its own way.
  std::vector<uint8_t> progress_;
  std::vector<int> stack_;
  Cell start_;
  bool fully_connected_ = true;
};

}  // namespace muzero::maze
