#include "replay/augmentation.h"

#include <algorithm>
#include <cstring>

namespace muzero {
namespace {

/// Gives each of `count` items the values of the item `distance` further on, or else of the first
/// or the last. An item is `size` floats.
void shift_items(float* items, ptrdiff_t count, ptrdiff_t size, ptrdiff_t distance) {
  const ptrdiff_t repeated = std::min(std::abs(distance), count - 1);
  if (repeated == 0) return;
  const size_t moved_bytes = (count - repeated) * size * sizeof(float);
  // The move leaves the item at the edge where it was, and the gap is filled from there.
  if (distance > 0) {
    std::memmove(items, items + repeated * size, moved_bytes);
    for (ptrdiff_t i = (count - 1) * size; i-- > (count - repeated) * size;)
      items[i] = items[i + size];
  } else {
    std::memmove(items + repeated * size, items, moved_bytes);
    for (ptrdiff_t i = size; i < repeated * size; ++i) items[i] = items[i - size];
  }
}

/// An action's plane is the same in every pixel, so it can be shifted with the rest.
void shift_image(const Shape& shape, int down, int across, float* image) {
  const ptrdiff_t line = ptrdiff_t{shape.width} * shape.channels;
  shift_items(image, shape.height, line, down);
  for (int y = 0; y < shape.height; ++y)
    shift_items(image + y * line, shape.width, shape.channels, across);
}

/// The channels after the first `frame_channels` hold actions, and are left alone.
void brighten(const Shape& shape, int frame_channels, float brightness, float* image) {
  const int run = frame_channels == shape.channels ? shape.size() : frame_channels;
  const int stride = std::max(run, shape.channels);
  for (int start = 0; start < shape.size(); start += stride) {
    for (int i = start; i < start + run; ++i) image[i] *= brightness;
  }
}

}  // namespace

Augmentation draw_augmentation(const TargetSettings& settings, Random random) {
  const int down = random.below(2 * settings.augment_shift + 1) - settings.augment_shift;
  const int across = random.below(2 * settings.augment_shift + 1) - settings.augment_shift;
  const double noise = std::clamp(random.normal(), -2.0, 2.0);
  return {down, across, static_cast<float>(1 + settings.augment_intensity * noise)};
}

void augment(const InputLayout& layout, const Augmentation& augmentation, float* row) {
  const auto [down, across, brightness] = augmentation;
  if (down == 0 && across == 0 && brightness == 1) return;
  for (size_t part = 0; part < layout.shapes().size(); ++part) {
    const Shape& shape = layout.shapes()[part];
    float* image = row;
    row += shape.size();
    if (shape.pixels() == 1) continue;
    shift_image(shape, down, across, image);
    const int frame_channels = layout.history() * layout.stacks()[part].shape().channels;
    if (brightness != 1) brighten(shape, frame_channels, brightness, image);
  }
}

}  // namespace muzero
