#include "maze/generate.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "core/text.h"
#include "maze/config.h"
#include "muzero/error.h"

namespace muzero::maze {
namespace {

std::string pair_json(int first, int second) {
  return fmt::format(
      "{{\"{}\":\"numpy.ndarray:array_list_meta\",\"data\":[{},{}],\"shape\":[2],\"dtype\":"
      "\"int64\"}}",
      kTag, first, second);
}

}  // namespace

bool is_held_out(Walls walls) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, which is the same everywhere
  for (const uint8_t passage : std::span(walls.passages, walls.size()))
    hash = (hash ^ passage) * 0x100000001b3;
  return Random(hash, Stream::environment).next() % 8 == 0;
}

MazeMaker::MazeMaker(const Carving& carving, EndpointRules rules)
    : carving_(carving),
      rules_(std::move(rules)),
      carver_(carving),
      solver_(carving.grid),
      all_cells_(static_cast<size_t>(carving.grid) * carving.grid) {
  std::iota(all_cells_.begin(), all_cells_.end(), 0);
}

bool MazeMaker::make(Random& random, std::optional<bool> held_out) {
  const int attempts = std::clamp(20'000'000 / static_cast<int>(all_cells_.size()), 200, 10'000);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    walls_ = carver_.carve(random);
    if (held_out && is_held_out(walls_) != *held_out) continue;
    if (choose_endpoints(random)) return true;
    if (rules_.drop) return false;
  }
  throw InputError(
      fmt::format("none of {} mazes in a row had a start and an end that fit the rules{}: loosen "
                  "the rules, open more passages or enlarge the grid",
                  attempts, held_out ? " on this side of the held-out split" : ""));
}

std::vector<int> MazeMaker::candidates(const std::optional<std::vector<Cell>>& allowed,
                                       bool dead_end) const {
  std::vector<bool> is_allowed(all_cells_.size(), !allowed);
  for (const Cell cell : allowed ? std::span(*allowed) : std::span<const Cell>())
    is_allowed[solver_.number(cell)] = true;
  std::vector<int> cells;
  std::ranges::copy_if(reachable_, std::back_inserter(cells), [&](int cell) {
    return is_allowed[cell] && (!dead_end || solver_.is_dead_end(cell));
  });
  return cells;
}

bool MazeMaker::choose_endpoints(Random& random) {
  solver_.load(walls_);
  reachable_ = all_cells_;
  if (!carver_.spans_grid()) {
    const std::span<const int> flooded = solver_.flood(solver_.number(carver_.start()));
    component_.assign(flooded.begin(), flooded.end());
    reachable_ = component_;
  }
  if (!rules_.allowed_start && !rules_.allowed_end && !rules_.deadend_start &&
      !rules_.deadend_end) {
    const int count = static_cast<int>(reachable_.size());
    if (count < 2) return false;
    const int start = random.below(count);
    solution_ =
        solver_.solve(reachable_[start], reachable_[(start + 1 + random.below(count - 1)) % count]);
    return true;
  }
  const std::vector<int> starts = candidates(rules_.allowed_start, rules_.deadend_start);
  if (starts.empty()) return false;
  const int start = starts[random.below(static_cast<int>(starts.size()))];
  std::vector<int> ends = candidates(rules_.allowed_end, rules_.deadend_end);
  if (rules_.not_equal) std::erase(ends, start);
  if (ends.empty()) return false;
  solution_ = solver_.solve(start, ends[random.below(static_cast<int>(ends.size()))]);
  return true;
}

uint32_t MazeMaker::describe(MetaTexts& texts) {
  const Cell start = carver_.start();
  const auto known = spanning_meta_.find(solver_.number(start));
  if (carver_.spans_grid() && known != spanning_meta_.end()) return known->second;
  const Generator generator =
      carving_.generator == Generator::prim ? Generator::dfs : carving_.generator;
  const int cells = static_cast<int>(all_cells_.size());
  const bool spanning = std::ssize(reachable_) == cells;
  std::string text = fmt::format(
      R"({{"func_name":"{}","grid_shape":{},"start_coord":{},"fully_connected":{})",
      kGeneratorNames[static_cast<size_t>(generator)], pair_json(carving_.grid, carving_.grid),
      pair_json(start.row, start.column), spanning ? "true" : "false");
  if (generator == Generator::dfs || generator == Generator::dfs_percolation) {
    text += fmt::format(R"(,"n_accessible_cells":{},"max_tree_depth":{})",
                        std::min(carving_.accessible_cells, cells),
                        std::min(carving_.max_tree_depth, 2 * cells));
  }
  if (generator == Generator::percolation || generator == Generator::dfs_percolation)
    text += R"(,"percolation_p":)" + exact(carving_.p);
  if (!spanning) {
    text += R"(,"visited_cells":[)";
    for (const int number : reachable_)
      text += '[' + std::to_string(solver_.cell(number).row) + ',' +
              std::to_string(solver_.cell(number).column) + "],";
    text.back() = ']';
  }
  const uint32_t number = texts.add(text + '}');
  if (carver_.spans_grid()) spanning_meta_[solver_.number(start)] = number;
  return number;
}

Dataset generate(const std::string& config, bool held_out, ThreadPool& pool) {
  const Plan plan = plan_from(config);
  const int count = static_cast<int>(std::clamp<int64_t>(plan.count, 1, pool.size()));
  std::vector<Dataset> parts(count, {.grid = plan.carving.grid});
  pool.for_each(count, [&](int i) {
    MazeMaker maker(plan.carving, plan.rules);
    Dataset& part = parts[i];
    part.passages.reserve((plan.count / (i == 0 ? 1 : count) + 1) * 2 * part.grid * part.grid);
    for (int64_t maze = plan.count * i / count; maze < plan.count * (i + 1) / count; ++maze) {
      Random random(plan.seed, Stream::environment, maze);
      if (maker.make(random, held_out ? std::optional(true) : std::nullopt))
        part.add(maker.walls(), maker.solution(), maker.describe(part.meta));
    }
  });
  Dataset whole = std::move(parts[0]);
  for (const Dataset& part : std::span(parts).subspan(1)) {
    std::vector<uint32_t> numbers(part.meta.size());
    for (uint32_t i = 0; i < numbers.size(); ++i) numbers[i] = whole.meta.add(part.meta[i]);
    for (size_t maze = 0; maze < part.size(); ++maze)
      whole.add(part.walls(maze), part.solution(maze), numbers[part.meta_numbers[maze]]);
  }
  whole.config = completed_config(config, whole.size());
  return whole;
}

}  // namespace muzero::maze
