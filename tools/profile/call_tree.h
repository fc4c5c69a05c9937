#pragma once

#include "profile/profile.h"

namespace muzero::profile {

/// One stack of calls. Its parent comes before it, and frame 0 is the root of all.
struct Frame {
  std::string name;
  size_t parent = 0;
  double self_seconds = 0;
  double total_seconds = 0;
  /// A dump knows only who called whom, so below a shared function time is split in proportion.
  bool estimated = false;
};

/// The frames of each function add up to its self time, and those of a dump or table to its total.
std::vector<Frame> call_tree(const Profile& profile);

}  // namespace muzero::profile
