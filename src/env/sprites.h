#pragma once

#include <array>
#include <vector>

#include "muzero/game.h"

namespace muzero {

/// Some pixels of a screen that belong together.
struct Sprite {
  int top, left, bottom, right;  // the last two are just outside it
  float area;
  float x, y;                  // of its centre of mass
  std::array<float, 3> color;  // its mean red, green and blue

  int width() const { return right - left; }
  int height() const { return bottom - top; }
};

/// Finds the small shapes on `screen` that are not in `scenery`, the static background. Some games
/// draw a sprite only in every other frame, so sprites of `frame_before` count too, unless it is
/// null.
std::vector<Sprite> find_sprites(const Picture& screen, const Picture* frame_before,
                                 const Picture& scenery);

}  // namespace muzero
