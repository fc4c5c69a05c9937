#include "env/object_table.h"

#include <algorithm>
#include <cmath>

namespace muzero {
namespace {

using Track = ObjectTracker::Track;

/// The map of an object's neighbours is a square of cells, with the object in the middle one.
constexpr int kMapSide = 5;
constexpr float kPixelsPerCell = 16;
static_assert(ObjectTable::kMotionColumns == 9 + kMapSide * kMapSide);

void append_looks(const Sprite& sprite, std::vector<float>& table) {
  const auto extent = [](int pixels) { return std::log(static_cast<float>(pixels) / 8); };
  table.push_back(1);
  for (const float intensity : sprite.color) table.push_back(intensity / 64 - 2);
  table.insert(table.end(), {extent(sprite.width()), extent(sprite.height())});
}

void append_motion(const Track& track, int screen_width, int screen_height,
                   std::vector<float>& table) {
  const auto place = [](float pixel, int pixels) {
    return 4 * pixel / static_cast<float>(pixels) - 2;
  };
  // asinh keeps a distance of one pixel distinct from zero, without letting large ones dominate.
  const auto distance = [](float pixels) { return std::asinh(pixels / 4); };
  const Sprite& sprite = track.sprite;
  const auto unseen = static_cast<float>(track.moves_unseen);
  table.push_back(place(sprite.x + unseen * track.velocities[0].x, screen_width));
  table.push_back(place(sprite.y + unseen * track.velocities[0].y, screen_height));
  table.push_back(distance(2 * sprite.x - static_cast<float>(sprite.left + sprite.right)));
  table.push_back(distance(2 * sprite.y - static_cast<float>(sprite.top + sprite.bottom)));
  for (const ObjectTracker::Velocity& velocity : track.velocities)
    table.insert(table.end(), {distance(velocity.x), distance(velocity.y)});
  table.push_back(unseen);
}

/// Each neighbour is spread bilinearly over the four nearest cells, so the map keeps its exact
/// position.
void append_neighbours(const Track& centre, const std::vector<Track>& objects,
                       std::vector<float>& table) {
  const auto share_of = [](int cell, float pixels) {
    const int cells_from_middle = cell - kMapSide / 2;
    return std::max(1 - std::abs(pixels / kPixelsPerCell - static_cast<float>(cells_from_middle)),
                    0.0F);
  };
  std::array<std::array<float, kMapSide>, kMapSide> map{};
  for (const Track& other : objects) {
    if (&other == &centre) continue;
    for (int row = 0; row < kMapSide; ++row) {
      for (int column = 0; column < kMapSide; ++column) {
        map[row][column] += 2 * share_of(row, other.sprite.y - centre.sprite.y) *
                            share_of(column, other.sprite.x - centre.sprite.x);
      }
    }
  }
  for (const auto& row : map) table.insert(table.end(), row.begin(), row.end());
}

}  // namespace

ObjectTable::ObjectTable(const std::vector<Track>& objects, int rows, int screen_width,
                         int screen_height) {
  for (size_t row = 0; row < std::min<size_t>(objects.size(), rows); ++row) {
    append_looks(objects[row].sprite, looks);
    append_motion(objects[row], screen_width, screen_height, motion);
    append_neighbours(objects[row], objects, motion);
  }
  looks.resize(static_cast<size_t>(rows) * kLooksColumns);
  motion.resize(static_cast<size_t>(rows) * kMotionColumns);
}

}  // namespace muzero
