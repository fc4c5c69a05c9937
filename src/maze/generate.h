#pragma once

#include "core/thread_pool.h"
#include "maze/layout_generator.h"
#include "maze/solver.h"

namespace muzero::maze {

/// Constraints on where a maze's solution starts and ends: maze-dataset's `endpoint_kwargs`.
struct EndpointRules {
  std::optional<std::vector<Cell>> allowed_start, allowed_end;
  bool deadend_start = false;
  bool deadend_end = false;
  bool endpoints_not_equal = false;
  /// If no endpoints satisfy the rules, drop the maze instead of generating another in its place.
  bool drop_if_no_endpoints = false;
};

/// Whether a layout is in the held-out split, as one in eight is. Training on generated mazes never
/// uses these.
bool is_held_out(Walls walls);

/// Generates solved mazes, one at a time. Each thread needs its own.
class MazeMaker {
 public:
  MazeMaker(const GeneratorOptions& options, EndpointRules rules);

  /// Generates the next maze, and returns false if the endpoint rules dropped it. If `held_out` is
  /// given, only layouts on that side of the split are used.
  bool make(Random& random, std::optional<bool> held_out = std::nullopt);

  // These describe the last maze made.
  Walls walls() const { return walls_; }
  std::span<const Cell> solution() const { return solution_; }
  /// Adds the maze's `generation_meta` to the table, and returns its index there.
  uint32_t add_metadata(MetadataTable& table);

 private:
  bool choose_endpoints(Random& random);
  std::vector<int> candidates(const std::optional<std::vector<Cell>>& allowed, bool dead_end) const;

  GeneratorOptions options_;
  EndpointRules rules_;
  LayoutGenerator layout_generator_;
  Solver solver_;
  Walls walls_{};
  std::span<const Cell> solution_;
  std::vector<int> all_cells_, component_;
  std::span<const int> reachable_;
  // The metadata of a fully connected maze depends only on its start cell, so its index is cached.
  std::unordered_map<int, uint32_t> metadata_index_by_start_;
};

/// Generates a dataset. `config` is JSON with the keys of maze-dataset's `cfg`. The result does not
/// depend on the number of threads.
Dataset generate(const std::string& config, bool held_out, ThreadPool& pool);

}  // namespace muzero::maze
