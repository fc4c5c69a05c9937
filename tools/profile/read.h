#pragma once

#include "profile/input.h"
#include "profile/profile.h"

namespace muzero::profile {

/// Reads every profile in a stream, detecting the format from the content. `name` is used in
/// titles, warnings and errors.
ReadResult read_profiles(const std::function<Source()>& open, const std::string& name);

}  // namespace muzero::profile
