#pragma once

#include <string_view>

#include "profile/profile.h"

namespace muzero::profile {

// A dump is the pstats dictionary that Python's cProfile, `profile` module or sampling profiler
// writes in the `marshal` format.

bool looks_like_dump(std::string_view start);
/// Reads one dump, or several that were concatenated.
void read_dumps(std::string_view bytes, ReadResult& reading);
std::string to_dump(const Profile& profile);

}  // namespace muzero::profile
