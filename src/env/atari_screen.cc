#include "env/atari_screen.h"

#include <algorithm>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero {

ScreenResizer::ScreenResizer(const EnvSettings& settings, int height, int width)
    : channels_(settings.color == ScreenColor::rgb ? 3 : 1),
      screen_channels_(settings.color == ScreenColor::gray ? 1 : 3),
      blended_row_(static_cast<size_t>(width) * screen_channels_) {
  const int bottom = settings.screen_bottom > 0 ? settings.screen_bottom : height;
  if (bottom > height || settings.screen_top >= bottom) {
    throw InputError(
        fmt::format("env.screen_top and env.screen_bottom must leave some of the screen's {} rows, "
                    "and they are {} and {}",
                    height, settings.screen_top, bottom));
  }
  rows_ = taps(settings.screen_top, bottom, settings.screen_size, settings.resize);
  columns_ = taps(0, width, settings.screen_size, settings.resize);
}

std::vector<ScreenResizer::Taps> ScreenResizer::taps(int begin, int end, int size, Resize method) {
  // In units of 1/size of a source pixel, every boundary is a whole number.
  const int span = end - begin;
  std::vector<Taps> all;
  for (int i = 0; i < size; ++i) {
    if (method == Resize::nearest) {
      all.push_back({begin + (2 * i + 1) * span / (2 * size), {1}});
      continue;
    }
    const int low = i * span;
    const int high = low + span;
    all.push_back({begin + low / size, {}});
    for (int source = low / size; source * size < high; ++source) {
      const int overlap = std::min(high, (source + 1) * size) - std::max(low, source * size);
      all.back().weights.push_back(static_cast<float>(overlap) / static_cast<float>(span));
    }
  }
  return all;
}

void ScreenResizer::resize(std::span<const uint8_t> screen, std::span<uint8_t> frame) {
  const size_t stride = blended_row_.size();
  uint8_t* out = frame.data();
  for (const Taps& row : rows_) {
    std::ranges::fill(blended_row_, 0.0F);
    const uint8_t* source = screen.data() + row.first * stride;
    for (const float weight : row.weights) {
      for (size_t x = 0; x < stride; ++x) blended_row_[x] += weight * static_cast<float>(source[x]);
      source += stride;
    }
    for (const Taps& column : columns_) {
      for (int channel = 0; channel < channels_; ++channel) {
        float sum = 0.5F;
        for (size_t i = 0; i < column.weights.size(); ++i) {
          sum += column.weights[i] * blended_row_[(column.first + i) * screen_channels_ + channel];
        }
        *out++ = static_cast<uint8_t>(sum);
      }
    }
  }
}

}  // namespace muzero
