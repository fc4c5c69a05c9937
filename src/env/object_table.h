#pragma once

#include "env/object_tracker.h"

namespace muzero {

/// Objects as a network reads them: two tables, with a row for each object and then rows of zeros.
/// docs/atari.md lists the columns, which are scaled to a spread of about 1.
struct ObjectTable {
  static constexpr int kLooksColumns = 6;
  static constexpr int kMotionColumns = 34;

  /// Objects beyond the first `rows` appear only in the other objects' maps of their neighbours.
  ObjectTable(const std::vector<ObjectTracker::Track>& objects, int rows, int screen_width,
              int screen_height);

  std::vector<float> looks;
  std::vector<float> motion;
};

}  // namespace muzero
