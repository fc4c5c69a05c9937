#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace muzero::maze {

inline constexpr int kMaxGrid = 2048;
/// The limit on a dataset's size, both as a file and once decompressed.
inline constexpr double kMaxDatasetBytes = 4e9;

struct Cell {
  int16_t row = 0, column = 0;
  bool operator==(const Cell&) const = default;
};

// The four moves. Bit 1 of a move is set if it is horizontal, and bit 0 if it goes down or right.
inline constexpr int kUp = 0, kDown = 1, kLeft = 2, kRight = 3;
/// The change of row and column that each move makes.
inline constexpr std::array<Cell, 4> kMoveOffsets{{{-1, 0}, {1, 0}, {0, -1}, {0, 1}}};

inline Cell moved(Cell from, int move) {
  return {static_cast<int16_t>(from.row + kMoveOffsets[move].row),
          static_cast<int16_t>(from.column + kMoveOffsets[move].column)};
}

/// A view of one maze's passages in maze-dataset's layout: a byte for each cell that says whether
/// it opens downwards, then a byte for each cell that says whether it opens to the right.
struct Walls {
  int grid;
  const uint8_t* passages;

  size_t size() const { return size_t{2} * grid * grid; }
  bool holds(Cell cell) const {
    return cell.row >= 0 && cell.row < grid && cell.column >= 0 && cell.column < grid;
  }
  /// Whether there is a passage from `from` in the direction of `move`.
  bool opens(Cell from, int move) const {
    // A passage is stored at the upper or left of the two cells that it joins.
    const Cell owner = move % 2 == 0 ? moved(from, move) : from;
    return holds(owner) && passages[(move / 2 * grid + owner.row) * grid + owner.column] != 0;
  }
};

/// The distinct `generation_meta` JSON texts of a dataset. Most mazes share theirs, so each text is
/// stored once and referred to by its index.
class MetadataTable {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;
  /// Returns the text's index, which is that of an equal text if there is one.
  uint32_t add(const std::string& text);
  const std::string& operator[](uint32_t index) const { return texts_[index]; }
  size_t size() const { return texts_.size(); }

 private:
  std::vector<std::string> texts_;
  std::unordered_multimap<size_t, uint32_t> by_hash_;
};

/// Solved square mazes of one size.
struct Dataset {
  int grid = 0;
  std::vector<uint8_t> passages;
  /// The cells of all the solutions, one solution after another.
  std::vector<Cell> solution_cells;
  /// For each maze, the index in `solution_cells` just past its solution.
  std::vector<size_t> solution_ends;
  /// For each maze, its index in `metadata`, or MetadataTable::kNone.
  std::vector<uint32_t> metadata_indices;
  MetadataTable metadata;
  /// The `cfg` and `generation_metadata_collected` of maze-dataset, as JSON.
  std::string config, collected_metadata = "null";
  /// Whether `metadata` was read from a file, so that generating again would not bring it back.
  bool metadata_from_file = false;
  /// What was left out or corrected while reading. Saving repeats these as warnings.
  std::vector<std::string> read_warnings;

  size_t size() const { return solution_ends.size(); }
  Walls walls(size_t maze) const { return {grid, passages.data() + maze * 2 * grid * grid}; }
  std::span<const Cell> solution(size_t maze) const {
    const size_t begin = maze > 0 ? solution_ends[maze - 1] : 0;
    return {solution_cells.data() + begin, solution_cells.data() + solution_ends[maze]};
  }
  void add(Walls walls, std::span<const Cell> solution,
           uint32_t metadata_index = MetadataTable::kNone);
};

/// Throws an InputError unless a grid may have this side.
void check_grid(int64_t grid);

// Each of these returns a description of what is wrong, or an empty string.
std::string problem_with_walls(Walls walls);
std::string problem_with_path(Walls walls, std::span<const Cell> path);

/// The statistics that `muzero maze info` prints, as JSON.
std::string info_json(const Dataset& dataset);

}  // namespace muzero::maze
