#pragma once

#include "profile/input.h"
#include "profile/profile.h"

namespace muzero::profile {

/// Every profile in a stream, whose format is found from its content. `name` goes into titles,
/// warnings and errors.
Reading read_profiles(const std::function<Source()>& open, const std::string& name);

}  // namespace muzero::profile
