#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muzero {

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Removes white space from both ends.
std::string trimmed(std::string_view text);

/// A hint for a mistyped name: "did you mean 'x'?" for a near miss. Otherwise it lists the choices,
/// or names the nearest if there are many.
std::string suggestion(std::string_view typed, const std::vector<std::string>& choices);

/// Formats a count, such as "1,234,567".
std::string with_commas(double count);
/// A count with its noun, such as "1 episode" or "3 episodes".
std::string counted(size_t count, std::string_view noun);
/// Formats a size in decimal units, such as "1.5 MB".
std::string readable_bytes(double bytes);

/// The shortest text that reads back as the same number.
std::string exact(double value);
/// Returns nothing unless the whole text is one finite number.
std::optional<double> parse_number(std::string_view text);

constexpr bool is_high_surrogate(char16_t unit) { return unit >= 0xd800 && unit < 0xdc00; }
constexpr bool is_low_surrogate(char16_t unit) { return unit >= 0xdc00 && unit < 0xe000; }
/// Converts UTF-16 code units to UTF-8 and appends them. An unpaired surrogate becomes U+FFFD.
void append_utf16(std::u16string_view units, std::string& out);
/// Converts UTF-16 bytes to UTF-8 in the same way. An odd byte at the end is dropped.
std::string from_utf16(std::string_view bytes, bool big_endian);
/// Replaces each byte that is not valid UTF-8 with U+FFFD. So do the functions below.
std::string valid_utf8(std::string_view text);
/// Makes text safe to print on a terminal, by writing control characters as \uXXXX.
std::string printable(std::string_view text);
/// Like `printable`, but keeps line feeds and tabs, and colour codes if asked to. It drops carriage
/// returns and other escape characters.
std::string printable_lines(std::string_view text, bool with_colours);
/// The text as a JSON string, with its quotes.
std::string json_string(std::string_view text);

}  // namespace muzero
