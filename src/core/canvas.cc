#include "core/canvas.h"

#include <algorithm>
#include <cmath>

namespace muzero {

template <class Covers>
void Canvas::paint(Point top_left, Point bottom_right, uint32_t colour, const Covers& covers) {
  const auto pixel = [](double coordinate, int extent) {
    return std::lround(std::clamp<double>(coordinate, 0, extent));
  };
  for (int64_t y = pixel(top_left.y, picture_.height); y < pixel(bottom_right.y, picture_.height);
       ++y) {
    for (int64_t x = pixel(top_left.x, picture_.width); x < pixel(bottom_right.x, picture_.width);
         ++x) {
      if (!covers(Point{x + 0.5, y + 0.5})) continue;
      for (int channel = 0; channel < 3; ++channel)
        picture_.rgb[3 * (y * picture_.width + x) + channel] = colour >> (16 - 8 * channel) & 255;
    }
  }
}

Canvas::Canvas(int width, int height, uint32_t background)
    : picture_{width, height, std::vector<uint8_t>(size_t{3} * width * height)} {
  box({0, 0}, width, height, background);
}

void Canvas::box(Point corner, double width, double height, uint32_t colour) {
  paint(corner, {corner.x + width, corner.y + height}, colour, [](Point) { return true; });
}

void Canvas::line(Point from, Point to, double thickness, uint32_t colour) {
  const double radius = thickness / 2;
  const Point direction{to.x - from.x, to.y - from.y};
  const double squared_length =
      std::max(direction.x * direction.x + direction.y * direction.y, 1e-9);
  paint({std::min(from.x, to.x) - radius, std::min(from.y, to.y) - radius},
        {std::max(from.x, to.x) + radius, std::max(from.y, to.y) + radius}, colour, [&](Point at) {
          const Point offset{at.x - from.x, at.y - from.y};
          const double share = std::clamp(
              (offset.x * direction.x + offset.y * direction.y) / squared_length, 0.0, 1.0);
          return std::hypot(offset.x - share * direction.x, offset.y - share * direction.y) <=
                 radius;
        });
}

void Canvas::number(Point centre, int value, int dot, uint32_t colour) {
  // Each glyph has one octal digit for each row of dots, from the top.
  constexpr std::array kGlyphs{075557, 026227, 071747, 071717, 055711,
                               074717, 074757, 071111, 075757, 075717};
  const std::string digits = std::to_string(value);
  Point corner{centre.x - dot * (4.0 * digits.size() - 1) / 2, centre.y - dot * 2.5};
  for (const char digit : digits) {
    for (int row = 0; row < 5; ++row) {
      for (int column = 0; column < 3; ++column) {
        if ((kGlyphs.at(digit - '0') >> (14 - 3 * row - column) & 1) != 0)
          box({corner.x + dot * column, corner.y + dot * row}, dot, dot, colour);
      }
    }
    corner.x += 4 * dot;
  }
}

}  // namespace muzero
