#pragma once

#include "env/registry.h"

namespace muzero {

/// Crops a screen to the rows that the settings keep, and shrinks it to a square frame.
class ScreenResizer {
 public:
  ScreenResizer(const EnvSettings& settings, int height, int width);

  int channels() const { return channels_; }
  /// `screen` is grey for grey frames, and RGB for the others.
  void resize(std::span<const uint8_t> screen, std::span<uint8_t> frame);

 private:
  /// The source rows or columns that one row or column of the frame averages.
  struct Taps {
    int first;
    std::vector<float> weights;
  };
  static std::vector<Taps> taps(int begin, int end, int size, Resize method);

  int channels_;
  int screen_channels_;
  std::vector<Taps> rows_;
  std::vector<Taps> columns_;
  std::vector<float> blended_row_;
};

}  // namespace muzero
