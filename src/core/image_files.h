#pragma once

#include "muzero/game.h"

struct GifFileType;

namespace muzero {

std::string to_png(const Picture& picture);

/// An animation that loops, and rests a while on its last frame.
class GifWriter {
 public:
  explicit GifWriter(double frames_per_second);
  ~GifWriter();
  GifWriter(const GifWriter&) = delete;
  GifWriter& operator=(const GifWriter&) = delete;

  /// All must have one size. More than 256 colours in what changed are rounded.
  void add(Picture picture);
  /// After at least one picture.
  std::string finish();

 private:
  void write_waiting(int hundredths);
  void check(int status) const;

  int hundredths_;
  std::string bytes_;
  GifFileType* file_;
  Picture written_, waiting_;
};

}  // namespace muzero
