#pragma once

#include "maze/dataset.h"
#include "muzero/game.h"

namespace muzero::maze {

/// 2 × grid + 1 rows of as many letters, as maze-dataset draws them. An empty path hides the ends.
std::vector<std::string> draw(Walls walls, std::span<const Cell> path, Cell goal);

/// Each letter becomes a square of `scale` pixels.
Picture to_picture(const std::vector<std::string>& drawing, int scale);

}  // namespace muzero::maze
