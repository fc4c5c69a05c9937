#include "maze/dataset.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "core/text.h"
#include "maze/solver.h"
#include "muzero/error.h"

namespace muzero::maze {
namespace {

std::string cell_text(Cell cell) { return fmt::format("({}, {})", cell.row, cell.column); }

}  // namespace

uint32_t MetadataTable::add(const std::string& text) {
  const size_t hash = std::hash<std::string>()(text);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    if (texts_[entry->second] == text) return entry->second;
  }
  texts_.push_back(text);
  return by_hash_.emplace(hash, texts_.size() - 1)->second;
}

void Dataset::add(Walls walls, std::span<const Cell> solution, uint32_t metadata_index) {
  passages.insert(passages.end(), walls.passages, walls.passages + walls.size());
  solution_cells.insert(solution_cells.end(), solution.begin(), solution.end());
  solution_ends.push_back(solution_cells.size());
  metadata_indices.push_back(metadata_index);
}

void check_grid(int64_t grid) {
  if (grid < 2 || grid > kMaxGrid)
    throw InputError(fmt::format("a grid's side must be from 2 to {}, and is {}", kMaxGrid, grid));
}

std::string problem_with_walls(Walls walls) {
  const int grid = walls.grid;
  uint8_t bits_seen = 0;
  for (const uint8_t passage : std::span(walls.passages, walls.size())) bits_seen |= passage;
  if (bits_seen > 1) return "its passages are not all true or false";
  for (int i = 0; i < grid; ++i) {
    const uint8_t down_from_last_row = walls.passages[(grid - 1) * grid + i];
    const uint8_t right_from_last_column = walls.passages[(grid + i + 1) * grid - 1];
    if ((down_from_last_row | right_from_last_column) != 0)
      return "a passage leads out of the grid";
  }
  return "";
}

std::string problem_with_path(Walls walls, std::span<const Cell> path) {
  if (path.empty()) return "its solution is empty";
  for (size_t i = 0; i < path.size(); ++i) {
    const Cell to = path[i];
    if (!walls.holds(to)) {
      std::string problem = fmt::format("its solution leaves the grid at {}", cell_text(to));
      if (walls.grid > 128 && std::min(to.row, to.column) < 0) {
        problem +=
            "; maze-dataset's minimal forms wrap coordinates past 127, so save it there in the "
            "full form";
      }
      return problem;
    }
    if (i == 0) continue;
    const Cell from = path[i - 1];
    const int down = std::abs(to.row - from.row);
    const int across = std::abs(to.column - from.column);
    if (down + across != 1)
      return fmt::format("its solution jumps from {} to {}", cell_text(from), cell_text(to));
    if (walls.passages[(across * walls.grid + std::min(from.row, to.row)) * walls.grid +
                       std::min(from.column, to.column)] == 0) {
      return fmt::format("its solution goes through the wall between {} and {}", cell_text(from),
                         cell_text(to));
    }
  }
  return "";
}

std::string info_json(const Dataset& dataset) {
  using Json = nlohmann::ordered_json;
  const Json config = Json::parse(dataset.config);
  Json info{{"n_mazes", dataset.size()},
            {"grid_n", dataset.grid},
            {"total_connections", std::ranges::count(dataset.passages, 1)},
            {"total_solution_cells", dataset.solution_cells.size()},
            {"first_start", nullptr},
            {"first_end", nullptr},
            {"name", config["name"]},
            {"generator", config.value(Json::json_pointer("/maze_ctor/__name__"), Json())}};
  if (dataset.size() == 0) return info.dump();
  info["first_start"] = {dataset.solution(0).front().row, dataset.solution(0).front().column};
  info["first_end"] = {dataset.solution(0).back().row, dataset.solution(0).back().column};
  std::vector<size_t> lengths;
  std::unordered_set<std::string_view> layouts;
  int64_t dead_ends = 0;
  Solver solver(dataset.grid);
  for (size_t i = 0; i < dataset.size(); ++i) {
    const Walls walls = dataset.walls(i);
    lengths.push_back(dataset.solution(i).size());
    layouts.emplace(reinterpret_cast<const char*>(walls.passages), walls.size());
    solver.load(walls);
    for (int cell = 0; cell < dataset.grid * dataset.grid; ++cell)
      dead_ends += solver.is_dead_end(cell) ? 1 : 0;
  }
  std::ranges::sort(lengths);
  const auto per_maze = [&](auto total) {
    return static_cast<double>(total) / static_cast<double>(dataset.size());
  };
  info.update({{"shortest_solution", lengths.front()},
               {"median_solution", lengths[lengths.size() / 2]},
               {"mean_solution", per_maze(dataset.solution_cells.size())},
               {"longest_solution", lengths.back()},
               {"mean_dead_ends", per_maze(dead_ends)},
               {"distinct_walls", layouts.size()}});
  return info.dump();
}

}  // namespace muzero::maze
