#pragma once

#include "muzero/game.h"

namespace muzero {

/// Draws simple shapes into a picture. It uses flat colours, which a GIF keeps exactly. A colour is
/// 0xRRGGBB.
class Canvas {
 public:
  struct Point {
    double x, y;
  };

  Canvas(int width, int height, uint32_t background);

  void box(Point corner, double width, double height, uint32_t colour);
  /// Draws a line with round ends, so a line of no length is a disc.
  void line(Point from, Point to, double thickness, uint32_t colour);
  void disc(Point centre, double radius, uint32_t colour) {
    line(centre, centre, 2 * radius, colour);
  }
  /// Draws a non-negative integer. Each digit is three dots wide and five high, and a dot is `dot`
  /// pixels square.
  void number(Point centre, int value, int dot, uint32_t colour);

  const Picture& picture() const { return picture_; }

 private:
  /// Colours the pixels between two corners for which `covers` is true.
  template <class Covers>
  void paint(Point top_left, Point bottom_right, uint32_t colour, const Covers& covers);

  Picture picture_;
};

}  // namespace muzero
