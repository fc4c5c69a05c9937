#pragma once

#include "muzero/game.h"

namespace muzero {

/// Draws in flat colours, which a GIF keeps exactly. A colour is 0xRRGGBB.
class Canvas {
 public:
  struct Point {
    double x, y;
  };

  Canvas(int width, int height, uint32_t background);

  void box(Point corner, double width, double height, uint32_t colour);
  /// With round ends, so one of no length is a disc.
  void line(Point from, Point to, double thickness, uint32_t colour);
  void disc(Point centre, double radius, uint32_t colour) {
    line(centre, centre, 2 * radius, colour);
  }
  /// Each digit is three dots wide and five high.
  void number(Point centre, int value, int dot, uint32_t colour);

  const Picture& picture() const { return picture_; }

 private:
  template <class Covers>
  void paint(Point least, Point most, uint32_t colour, const Covers& covers);

  Picture picture_;
};

}  // namespace muzero
