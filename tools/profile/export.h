#pragma once

#include "profile/profile.h"

namespace muzero::profile {

/// A line for each stack, with its own time in microseconds.
std::string to_folded(const Profile& profile);
std::string to_speedscope(const Profile& profile);
/// One offline page for all of them.
std::string to_page(const std::vector<Profile>& profiles);

/// A sentence on the run's totals, and on how much of it the rows cover.
std::string summary_text(const Profile& profile);

}  // namespace muzero::profile
