#include "maze/generate.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "core/text.h"
#include "maze/config.h"
#include "muzero/error.h"

namespace muzero::maze {
namespace {

/// Two integers as a serialised NumPy array.
std::string pair_json(int first, int second) {
  return fmt::format(
      R"({{"{}":"numpy.ndarray:array_list_meta","data":[{},{}],"shape":[2],"dtype":"int64"}})",
      kFormatKey, first, second);
}

}  // namespace

bool is_held_out(Walls walls) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, which is the same on every platform
  for (const uint8_t passage : std::span(walls.passages, walls.size()))
    hash = (hash ^ passage) * 0x100000001b3;
  return Random(hash, Stream::environment).next() % 8 == 0;
}

MazeMaker::MazeMaker(const GeneratorOptions& options, EndpointRules rules)
    : options_(options),
      rules_(std::move(rules)),
      layout_generator_(options),
      solver_(options.grid),
      all_cells_(static_cast<size_t>(options.grid) * options.grid) {
  std::iota(all_cells_.begin(), all_cells_.end(), 0);
}

bool MazeMaker::make(Random& random, std::optional<bool> held_out) {
  const int attempts = std::clamp(20'000'000 / static_cast<int>(all_cells_.size()), 200, 10'000);
  for (int attempt = 0; attempt < attempts; ++attempt) {
    walls_ = layout_generator_.generate(random);
    if (held_out && is_held_out(walls_) != *held_out) continue;
    if (choose_endpoints(random)) return true;
    if (rules_.drop_if_no_endpoints) return false;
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
  if (!layout_generator_.fully_connected()) {
    const std::span<const int> reached =
        solver_.reachable_from(solver_.number(layout_generator_.start()));
    component_.assign(reached.begin(), reached.end());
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
  if (rules_.endpoints_not_equal) std::erase(ends, start);
  if (ends.empty()) return false;
  solution_ = solver_.solve(start, ends[random.below(static_cast<int>(ends.size()))]);
  return true;
}

uint32_t MazeMaker::add_metadata(MetadataTable& table) {
  const Cell start = layout_generator_.start();
  const auto known = metadata_index_by_start_.find(solver_.number(start));
  if (layout_generator_.fully_connected() && known != metadata_index_by_start_.end())
    return known->second;
  const Generator generator =
      options_.generator == Generator::prim ? Generator::dfs : options_.generator;
  const int cells = static_cast<int>(all_cells_.size());
  const bool connected = std::ssize(reachable_) == cells;
  std::string text = fmt::format(
      R"({{"func_name":"{}","grid_shape":{},"start_coord":{},"fully_connected":{})",
      kGeneratorNames[static_cast<size_t>(generator)], pair_json(options_.grid, options_.grid),
      pair_json(start.row, start.column), connected);
  if (generator == Generator::dfs || generator == Generator::dfs_percolation) {
    text += fmt::format(R"(,"n_accessible_cells":{},"max_tree_depth":{})",
                        std::min(options_.accessible_cells, cells),
                        std::min(options_.max_tree_depth, 2 * cells));
  }
  if (generator == Generator::percolation || generator == Generator::dfs_percolation)
    text += fmt::format(R"(,"percolation_p":{})", exact(options_.p));
  if (!connected) {
    text += R"(,"visited_cells":[)";
    for (const int index : reachable_) {
      const Cell cell = solver_.cell(index);
      fmt::format_to(std::back_inserter(text), "[{},{}],", cell.row, cell.column);
    }
    text.back() = ']';
  }
  const uint32_t index = table.add(text + '}');
  if (layout_generator_.fully_connected()) metadata_index_by_start_[solver_.number(start)] = index;
  return index;
}

Dataset generate(const std::string& config, bool held_out, ThreadPool& pool) {
  const DatasetSpec spec = parse_dataset_spec(config);
  const int threads = static_cast<int>(std::clamp<int64_t>(spec.count, 1, pool.size()));
  std::vector<Dataset> parts(threads, {.grid = spec.options.grid});
  pool.for_each(threads, [&](int i) {
    MazeMaker maker(spec.options, spec.rules);
    Dataset& part = parts[i];
    // The other parts are appended to the first, so it reserves room for them all.
    part.passages.reserve((spec.count / (i == 0 ? 1 : threads) + 1) * 2 * part.grid * part.grid);
    for (int64_t maze = spec.count * i / threads; maze < spec.count * (i + 1) / threads; ++maze) {
      Random random(spec.seed, Stream::environment, maze);
      if (maker.make(random, held_out ? std::optional(true) : std::nullopt))
        part.add(maker.walls(), maker.solution(), maker.add_metadata(part.metadata));
    }
  });
  Dataset merged = std::move(parts[0]);
  for (const Dataset& part : std::span(parts).subspan(1)) {
    std::vector<uint32_t> merged_indices(part.metadata.size());
    for (uint32_t i = 0; i < merged_indices.size(); ++i)
      merged_indices[i] = merged.metadata.add(part.metadata[i]);
    for (size_t maze = 0; maze < part.size(); ++maze)
      merged.add(part.walls(maze), part.solution(maze),
                 merged_indices[part.metadata_indices[maze]]);
  }
  merged.config = completed_config(config, merged.size());
  return merged;
}

}  // namespace muzero::maze
