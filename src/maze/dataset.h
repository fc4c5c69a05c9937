#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace muzero::maze {

inline constexpr int kLargestGrid = 2048;
inline constexpr double kMostBytes = 4e9;

struct Cell {
  int16_t row = 0, column = 0;
  bool operator==(const Cell&) const = default;
};

/// Up, down, left, right.
inline constexpr std::array<Cell, 4> kMoves{{{-1, 0}, {1, 0}, {0, -1}, {0, 1}}};

inline Cell moved(Cell from, int move) {
  return {static_cast<int16_t>(from.row + kMoves[move].row),
          static_cast<int16_t>(from.column + kMoves[move].column)};
}

/// One maze's passages, as maze-dataset lays them out: those going down, then those going right.
struct Walls {
  int grid;
  const uint8_t* passages;

  size_t size() const { return size_t{2} * grid * grid; }
  bool holds(Cell cell) const {
    return cell.row >= 0 && cell.row < grid && cell.column >= 0 && cell.column < grid;
  }
  bool opens(Cell from, int move) const {
    const Cell upper = move % 2 == 0 ? moved(from, move) : from;
    return holds(upper) && passages[(move / 2 * grid + upper.row) * grid + upper.column] != 0;
  }
};

/// Each maze's `generation_meta` as JSON. Most mazes share theirs, so each text is kept once.
class MetaTexts {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;
  uint32_t add(const std::string& text);
  const std::string& operator[](uint32_t number) const { return texts_[number]; }
  size_t size() const { return texts_.size(); }

 private:
  std::vector<std::string> texts_;
  std::unordered_multimap<size_t, uint32_t> by_hash_;
};

struct Dataset {
  int grid = 0;
  std::vector<uint8_t> passages;
  /// All the solutions, one after another, and where each ends.
  std::vector<Cell> cells;
  std::vector<size_t> ends;
  std::vector<uint32_t> meta_numbers;
  MetaTexts meta;
  /// `cfg` and `generation_metadata_collected`, as JSON.
  std::string config, collected = "null";
  /// The mazes' own metadata came from a file, so generating them again would not bring it back.
  bool stored_meta = false;
  /// What reading had to leave out or correct. Saving tells of it.
  std::vector<std::string> losses;

  size_t size() const { return ends.size(); }
  Walls walls(size_t maze) const { return {grid, passages.data() + maze * 2 * grid * grid}; }
  std::span<const Cell> solution(size_t maze) const {
    return {cells.data() + (maze > 0 ? ends[maze - 1] : 0), cells.data() + ends[maze]};
  }
  void add(Walls walls, std::span<const Cell> solution, uint32_t meta_number = MetaTexts::kNone);
};

void check_grid(int64_t grid);
// Each says what is wrong, or nothing.
std::string problem_with_walls(Walls walls);
std::string problem_with_path(Walls walls, std::span<const Cell> path);

/// The keys of `muzero maze info`, as JSON.
std::string info_json(const Dataset& dataset);

}  // namespace muzero::maze
