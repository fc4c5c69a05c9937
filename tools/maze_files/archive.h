#pragma once

#include <map>
#include <string>
#include <string_view>

namespace muzero::maze {

/// A zip file's members by name.
using Members = std::map<std::string, std::string, std::less<>>;

/// Each member's string has this much spare capacity, which simdjson reads into.
inline constexpr size_t kPadding = 64;

Members unzip(std::string_view bytes);
std::string zip(const Members& members);

}  // namespace muzero::maze
