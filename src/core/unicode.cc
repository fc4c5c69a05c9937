#include <utf8.h>

#include <algorithm>
#include <iterator>

#include "core/text.h"

namespace muzero {
namespace {

constexpr char32_t kReplacementCharacter = 0xfffd;

/// Replaces each byte that is not valid UTF-8 with U+FFFD, and writes the code points that
/// `needs_escape` selects as \uXXXX.
template <class Predicate>
std::string escape_code_points(std::string_view text, const Predicate& needs_escape) {
  std::string out;
  for (auto at = text.begin(); at != text.end();) {
    const auto invalid = utf8::find_invalid(at, text.end());
    while (at != invalid) {
      const auto start = at;
      const uint32_t code_point = utf8::unchecked::next(at);
      if (needs_escape(code_point)) {
        fmt::format_to(std::back_inserter(out), "\\u{:04x}", code_point);
      } else {
        out.append(start, at);
      }
    }
    if (invalid != text.end()) {
      utf8::append(kReplacementCharacter, std::back_inserter(out));
      ++at;
    }
  }
  return out;
}

/// The length of the ANSI colour code at the start of `text`, or 0 if there is none.
size_t colour_code_length(std::string_view text) {
  if (!text.starts_with("\033[")) return 0;
  const size_t end = text.find_first_not_of("0123456789;", 2);
  return end < text.size() && text[end] == 'm' ? end + 1 : 0;
}

}  // namespace

void append_utf16(std::u16string_view units, std::string& out) {
  // utfcpp has no lenient UTF-16 decoder, so it is only given whole characters.
  while (!units.empty()) {
    const bool is_pair =
        units.size() > 1 && is_high_surrogate(units[0]) && is_low_surrogate(units[1]);
    const size_t length = is_pair ? 2 : 1;
    if (!is_pair && (is_high_surrogate(units[0]) || is_low_surrogate(units[0]))) {
      utf8::append(kReplacementCharacter, std::back_inserter(out));
    } else {
      utf8::unchecked::utf16to8(units.begin(), units.begin() + length, std::back_inserter(out));
    }
    units.remove_prefix(length);
  }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::u16string units(bytes.size() / 2, 0);
  for (size_t i = 0; i < units.size(); ++i) {
    const auto first = static_cast<uint8_t>(bytes[2 * i]);
    const auto second = static_cast<uint8_t>(bytes[2 * i + 1]);
    units[i] = big_endian ? first << 8 | second : second << 8 | first;
  }
  std::string text;
  append_utf16(units, text);
  return text;
}

std::string valid_utf8(std::string_view text) {
  return escape_code_points(text, [](uint32_t) { return false; });
}

std::string printable(std::string_view text) {
  return escape_code_points(text, [](uint32_t code_point) {
    const bool is_control = code_point < ' ' || (code_point >= 0x7f && code_point < 0xa0);
    // These are the line and paragraph separators, and the controls of text direction.
    const bool changes_layout = (code_point >= 0x2028 && code_point <= 0x202e) ||
                                (code_point >= 0x2066 && code_point <= 0x2069);
    return is_control || changes_layout;
  });
}

std::string printable_lines(std::string_view text, bool with_colours) {
  std::string out;
  while (!text.empty()) {
    const size_t plain = std::min(text.find_first_of("\n\r\t\033"), text.size());
    out += printable(text.substr(0, plain));
    text.remove_prefix(plain);
    if (text.empty()) break;
    if (const size_t length = colour_code_length(text); length > 0) {
      if (with_colours) out += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      if (text[0] == '\n' || text[0] == '\t') out += text[0];
      text.remove_prefix(1);
    }
  }
  return out;
}

std::string json_string(std::string_view text) {
  const auto needs_escape = [](uint32_t code_point) {
    return code_point < ' ' || code_point == '"' || code_point == '\\';
  };
  return '"' + escape_code_points(text, needs_escape) + '"';
}

}  // namespace muzero
