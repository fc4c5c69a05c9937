#pragma once

#include "core/thread_pool.h"
#include "maze/carver.h"
#include "maze/solver.h"

namespace muzero::maze {

struct EndpointRules {
  std::optional<std::vector<Cell>> allowed_start, allowed_end;
  bool deadend_start = false;
  bool deadend_end = false;
  bool not_equal = false;
  /// A maze with no endpoints that fit is dropped, and not drawn again.
  bool drop = false;
};

/// One wall layout in eight is held out. Training on fresh mazes never draws these.
bool is_held_out(Walls walls);

/// Draws solved mazes on one thread.
class MazeMaker {
 public:
  MazeMaker(const Carving& carving, EndpointRules rules);

  /// False if it was dropped. With `held_out`, only layouts on that side of the split are drawn.
  bool make(Random& random, std::optional<bool> held_out = std::nullopt);

  // These are of the last maze made.
  Walls walls() const { return walls_; }
  std::span<const Cell> solution() const { return solution_; }
  /// Its `generation_meta`.
  uint32_t describe(MetaTexts& texts);

 private:
  bool choose_endpoints(Random& random);
  std::vector<int> candidates(const std::optional<std::vector<Cell>>& allowed, bool dead_end) const;

  Carving carving_;
  EndpointRules rules_;
  Carver carver_;
  Solver solver_;
  Walls walls_{};
  std::span<const Cell> solution_;
  std::vector<int> all_cells_, component_;
  std::span<const int> reachable_;
  std::unordered_map<int, uint32_t> spanning_meta_;  // by start
};

/// `config` is JSON with the keys of maze-dataset's `cfg`. The pool's size changes nothing.
Dataset generate(const std::string& config, bool held_out, ThreadPool& pool);

}  // namespace muzero::maze
