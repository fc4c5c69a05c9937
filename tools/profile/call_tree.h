#pragma once

#include "profile/profile.h"

namespace muzero::profile {

/// A node of the call tree, which stands for one call stack. Its parent comes before it, and frame
/// 0 is the root.
struct Frame {
  std::string name;
  size_t parent = 0;
  double self_seconds = 0;
  double total_seconds = 0;
  /// Whether the time is an estimate. A dump records only pairs of caller and callee, so below a
  /// function with several callers the time is split in proportion.
  bool estimated = false;
};

/// Builds the tree that a flame graph draws. The frames of each function add up to its self time,
/// and all the frames of a dump or a table add up to its total time.
std::vector<Frame> call_tree(const Profile& profile);

}  // namespace muzero::profile
