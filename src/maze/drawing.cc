#include "maze/drawing.h"

#include "core/text.h"
#include "muzero/error.h"

namespace muzero::maze {

std::vector<std::string> draw(Walls walls, std::span<const Cell> path, Cell goal) {
  std::vector<std::string> rows(2 * walls.grid + 1, std::string(2 * walls.grid + 1, '#'));
  // The character between two neighbouring cells, or the cell's own character if `a` equals `b`.
  const auto at = [&](Cell a, Cell b) -> char& {
    return rows[a.row + b.row + 1][a.column + b.column + 1];
  };
  for (Cell cell; cell.row < walls.grid; ++cell.row) {
    for (cell.column = 0; cell.column < walls.grid; ++cell.column) {
      at(cell, cell) = ' ';
      for (const int move : {kDown, kRight}) {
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
  constexpr size_t kMaxSide = 16'384;
  const size_t side = drawing.size() * scale;
  if (side > kMaxSide)
    throw InputError(fmt::format(
        "the picture would be wider than the limit of {} pixels: lower --scale", kMaxSide));
  std::vector<uint8_t> pixels;
  pixels.reserve(3 * side * side);
  for (size_t i = 0; i < side * side; ++i) {
    const char letter = drawing[i / side / scale][i % side / scale];
    // The end is red, the start green, the path blue, open floor white and a wall black.
    for (const char channel_letter : {'E', 'S', 'X'})
      pixels.push_back(letter == ' ' || letter == channel_letter ? 255 : 0);
  }
  return {static_cast<int>(side), static_cast<int>(side), std::move(pixels)};
}

}  // namespace muzero::maze
