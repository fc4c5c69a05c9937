#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muzero {

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Without white space at either end.
std::string trimmed(std::string_view text);

/// "did you mean 'x'?" for a near miss, or else the choices, where they are few.
std::string suggestion(std::string_view typed, const std::vector<std::string>& choices);

std::string with_commas(double count);
std::string readable_bytes(double bytes);

/// The shortest text that reads back as the same number.
std::string exact(double value);
/// Nothing unless the whole text is one finite number.
std::optional<double> parse_number(std::string_view text);

void append_utf8(uint32_t point, std::string& out);
std::string from_utf16(std::string_view bytes, bool big_endian);
std::string valid_utf8(std::string_view text);
/// Safe on a terminal: control characters are spelled out.
std::string printable(std::string_view text);
/// The same, but for line ends and colours.
std::string printable_lines(std::string_view text, bool with_colours);
std::string json_string(std::string_view text);

}  // namespace muzero
