#include "maze/drawing.h"

#include "core/text.h"
#include "muzero/error.h"

namespace muzero::maze {

std::vector<std::string> draw(Walls walls, std::span<const Cell> path, Cell goal) {
  std::vector<std::string> rows(2 * walls.grid + 1, std::string(2 * walls.grid + 1, '#'));
  // Between two neighbours, or on a cell that is given twice.
  const auto at = [&](Cell a, Cell b) -> char& {
    return rows[a.row + b.row + 1][a.column + b.column + 1];
  };
  for (Cell cell; cell.row < walls.grid; ++cell.row) {
    for (cell.column = 0; cell.column < walls.grid; ++cell.column) {
      at(cell, cell) = ' ';
      for (const int move : {1, 3}) {
        if (walls.opens(cell, move)) at(cell, moved(cell, move)) = ' ';
      }
    }
  }
  for (size_t i = 1; i < path.size(); ++i) at(path[i - 1], path[i]) = at(path[i], path[i]) = 'X';
  if (path.empty()) return rows;
  at(path[0], path[0]) = 'S';
  at(goal, goal) = 'E';
  return rows;
}

Picture to_picture(const std::vector<std::string>& drawing, int scale) {
  constexpr size_t kLongestSide = 16'384;
  const size_t side = drawing.size() * scale;
  if (side > kLongestSide)
    throw InputError(fmt::format(
        "the picture would be wider than the limit of {} pixels: lower --scale", kLongestSide));
  std::vector<uint8_t> pixels;
  pixels.reserve(3 * side * side);
  for (size_t i = 0; i < side * side; ++i) {
    const char letter = drawing[i / side / scale][i % side / scale];
    for (const char bright : {'E', 'S', 'X'})
      pixels.push_back(letter == ' ' || letter == bright ? 255 : 0);
  }
  return {static_cast<int>(side), static_cast<int>(side), std::move(pixels)};
}

}  // namespace muzero::maze
