#pragma once

#include "profile/profile.h"

namespace muzero::profile {

/// Writes the folded-stack format: a line for each stack, with its self time in microseconds.
std::string to_folded(const Profile& profile);
std::string to_speedscope(const Profile& profile);
/// Writes one offline HTML page that shows all the profiles.
std::string to_page(const std::vector<Profile>& profiles);

/// A sentence on the run's totals, and on how much of it the rows cover.
std::string summary_text(const Profile& profile);

}  // namespace muzero::profile
