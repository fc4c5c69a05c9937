#pragma once

#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace muzero {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// "did you mean 'x'?" for a near miss, or else the choices, where they are few.
std::string suggestion(std::string_view typed, const std::vector<std::string>& choices);

std::string fixed(double value, int decimals);
std::string with_commas(double count);
std::string readable_bytes(double bytes);

/// The shortest text that reads back as the same number.
std::string exact(double value);

}  // namespace muzero
