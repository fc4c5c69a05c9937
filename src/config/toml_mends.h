#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace muzero {

/// What a line that is not TOML may have been meant to say, likeliest first.
std::vector<std::string> mends_of(std::string_view line);

}  // namespace muzero
