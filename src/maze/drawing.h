#pragma once

#include "maze/dataset.h"

namespace muzero::maze {

/// 2 × grid + 1 rows of as many letters, as maze-dataset draws them. An empty path hides the ends.
std::vector<std::string> draw(Walls walls, std::span<const Cell> path, Cell goal);

/// Rows of RGB, with each letter `scale` pixels wide.
std::vector<uint8_t> to_pixels(const std::vector<std::string>& drawing, int scale);
std::string to_png(const std::vector<std::string>& drawing, int scale);

}  // namespace muzero::maze
