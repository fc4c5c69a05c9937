#pragma once

#include <string_view>

#include "profile/profile.h"

namespace muzero::profile {

// The marshalled dictionaries that cProfile, `profile` and the sampler write.

bool looks_like_dump(std::string_view start);
void read_dumps(std::string_view bytes, Reading& reading);
std::string to_dump(const Profile& profile);

}  // namespace muzero::profile
