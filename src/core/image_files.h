#pragma once

#include "muzero/game.h"

struct GifFileType;

namespace muzero {

std::string to_png(const Picture& picture);

/// Writes an animated GIF that loops, and pauses on its last frame.
class GifWriter {
 public:
  explicit GifWriter(double frames_per_second);
  ~GifWriter();
  GifWriter(const GifWriter&) = delete;
  GifWriter& operator=(const GifWriter&) = delete;

  /// Adds a frame. All must have the same size. If the region that changed has more than 256
  /// colours, they are quantised.
  void add(Picture picture);
  /// Returns the file's bytes. At least one frame must have been added.
  std::string finish();

 private:
  void write_pending(int delay_centiseconds);
  void check(int status) const;

  int delay_centiseconds_;
  std::string bytes_;
  GifFileType* file_;
  /// Each frame is held back until the next arrives, since the last one gets a longer delay.
  Picture written_, pending_;
};

}  // namespace muzero
