#pragma once

#include "maze/dataset.h"
#include "muzero/game.h"

namespace muzero::maze {

/// Draws a maze as maze-dataset does, in a square of 2 × grid + 1 characters a side. With an empty
/// path, the start and the goal are not marked.
std::vector<std::string> draw(Walls walls, std::span<const Cell> path, Cell goal);

/// Turns a drawing into an image in which each character is a square of `scale` pixels a side.
Picture to_picture(const std::vector<std::string>& drawing, int scale);

}  // namespace muzero::maze
