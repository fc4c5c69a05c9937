#pragma once

#include <map>
#include <string>
#include <string_view>

namespace muzero::maze {

/// The contents of a zip archive's members, by name.
using Members = std::map<std::string, std::string, std::less<>>;

/// unzip() leaves this much spare capacity in each string, since simdjson reads past the end.
inline constexpr size_t kPadding = 64;

/// Decompresses a whole archive. Throws an InputError if it is damaged or too large.
Members unzip(std::string_view bytes);
/// Compresses members into an archive. Equal members always give equal bytes.
std::string zip(const Members& members);

}  // namespace muzero::maze
