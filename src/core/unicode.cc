#include <array>

#include "core/text.h"

namespace muzero {
namespace {

/// The code point at the start of `text` and its length, which is 0 if it is not valid UTF-8.
std::pair<uint32_t, size_t> first_point(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t length = lead < 0xc2 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf5 ? 4 : 0;
  if (length == 0 || length > text.size()) return {};
  uint32_t point = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    point = point << 6 | (next & 0x3f);
  }
  const bool padded = point < (length == 3 ? 0x800 : length == 4 ? 0x10000 : 0);
  if (padded || point > 0x10ffff || (point & ~0x7ffU) == 0xd800) return {};
  return {point, length};
}

/// Bytes that are not UTF-8 become U+FFFD, and the code points that `escapes` picks become \uXXXX.
template <class Pick>
std::string rewritten(std::string_view text, const Pick& escapes) {
  std::string out;
  while (!text.empty()) {
    const auto [point, length] = first_point(text);
    if (length == 0) {
      out += "\ufffd";
    } else if (escapes(point)) {
      out += "\\u";
      for (int shift = 12; shift >= 0; shift -= 4) out += "0123456789abcdef"[point >> shift & 15];
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

}  // namespace

void append_utf8(uint32_t point, std::string& out) {
  const int trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr std::array<uint32_t, 4> kLead{0, 0xc0, 0xe0, 0xf0};
  out += static_cast<char>(kLead[trailing] | point >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i)
    out += static_cast<char>(0x80 | (point >> (6 * i) & 0x3f));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> uint32_t {
    return static_cast<uint8_t>(bytes[at + (big_endian ? 0 : 1)]) << 8 |
           static_cast<uint8_t>(bytes[at + (big_endian ? 1 : 0)]);
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t point = unit(at);
    if ((point & 0xfc00) == 0xd800 && at + 3 < bytes.size()) {
      at += 2;
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(point, text);
  }
  return text;
}

std::string valid_utf8(std::string_view text) {
  return rewritten(text, [](uint32_t) { return false; });
}

std::string printable(std::string_view text) {
  return rewritten(text, [](uint32_t point) {
    const bool reorders =
        (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return point < ' ' || (point >= 0x7f && point < 0xa0) || reorders;
  });
}

std::string printable_lines(std::string_view text, bool with_colours) {
  std::string out;
  while (!text.empty()) {
    const size_t plain = std::min(text.find_first_of("\n\r\t\033"), text.size());
    out += printable(text.substr(0, plain));
    text.remove_prefix(plain);
    if (text.empty()) break;
    const size_t end = text.starts_with("\033[") ? text.find_first_not_of("0123456789;", 2) : 0;
    const size_t length = end < text.size() && text[end] == 'm' ? end + 1 : 1;
    if (length > 1 ? with_colours : text[0] == '\n' || text[0] == '\t')
      out += text.substr(0, length);
    text.remove_prefix(length);
  }
  return out;
}

std::string json_string(std::string_view text) {
  return '"' +
         rewritten(text,
                   [](uint32_t point) { return point < ' ' || point == '"' || point == '\\'; }) +
         '"';
}

}  // namespace muzero
