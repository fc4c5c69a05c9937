#include "profile/json_scanner.h"

#include <charconv>

#include "core/text.h"

namespace muzero::profile {
namespace {

constexpr int kMaxJsonDepth = 200;
constexpr size_t kMaxStringBytes = 64'000'000;
constexpr size_t kMaxWordBytes = 400;

constexpr std::array<bool, 256> kIsWordCharacter = [] {
  std::array<bool, 256> table{};
  for (const unsigned char character : std::string_view("0123456789+-./_")) table[character] = true;
  for (int character = 'a'; character <= 'z'; ++character)
    table[character] = table[character - 'a' + 'A'] = true;
  return table;
}();

constexpr size_t kUnicodeEscapeLength = 6;

/// The UTF-16 code unit of the \uXXXX escape at the start of `text`, if there is one.
std::optional<char16_t> parse_unicode_escape(std::string_view text) {
  if (text.size() < kUnicodeEscapeLength || !text.starts_with("\\u")) return std::nullopt;
  const char* end = text.data() + kUnicodeEscapeLength;
  uint16_t unit = 0;
  if (std::from_chars(&text[2], end, unit, 16).ptr != end) return std::nullopt;
  return unit;
}

}  // namespace

char JsonScanner::peek_past_spaces() {
  for (;;) {
    const char* next = in_.at();
    while (*next == ' ' || *next == '\n' || *next == '\t') ++next;
    in_.advance(next - in_.at());
    if (next != in_.end()) return *next;
    if (in_.ahead(1).empty()) throw TruncatedInput();
  }
}

std::string_view JsonScanner::word() {
  const char* first = in_.ahead(kMaxWordBytes + 1).data();
  const char* last = first;
  while (kIsWordCharacter[static_cast<unsigned char>(*last)]) ++last;
  if (last == first) fail(fmt::format("expected a value, and found '{}'", printable({first, 1})));
  if (static_cast<size_t>(last - first) > kMaxWordBytes)
    fail(fmt::format("a number is longer than the limit of {} bytes", kMaxWordBytes));
  if (last == in_.end()) throw TruncatedInput();
  in_.advance(last - first);
  return {first, last};
}

std::string_view JsonScanner::string_slow_path() {
  decoded_.clear();
  in_.advance(1);
  for (;;) {
    const std::string_view window = in_.ahead(1);
    if (window.empty()) throw TruncatedInput();
    size_t plain = 0;
    while (static_cast<unsigned char>(window.data()[plain]) >= ' ' && window[plain] != '"' &&
           window[plain] != '\\')
      ++plain;
    decoded_ += window.substr(0, plain);
    in_.advance(plain);
    if (decoded_.size() > kMaxStringBytes) {
      throw InputError(fmt::format("{}: a string is longer than the limit of {}", in_.position(),
                                   readable_bytes(kMaxStringBytes)));
    }
    if (plain == window.size()) continue;
    const char character = window[plain];
    if (character == '\\') {
      read_escape();
      continue;
    }
    if (character == '\n' && !is_profile_) fail("a string is not closed");
    in_.advance(1);
    if (character == '"') return decoded_;
    decoded_ += character == '\t' ? ' ' : character;
  }
}

void JsonScanner::read_escape() {
  constexpr std::string_view kEscapeLetters = "\"\\/bfnrt";
  constexpr std::string_view kEscapedCharacters = "\"\\/\b\f\n\r\t";
  const std::string_view text = in_.ahead(2 * kUnicodeEscapeLength);
  if (const std::optional<char16_t> first = parse_unicode_escape(text)) {
    const std::array units{*first,
                           parse_unicode_escape(text.substr(kUnicodeEscapeLength)).value_or(0)};
    const size_t count = is_high_surrogate(units[0]) && is_low_surrogate(units[1]) ? 2 : 1;
    append_utf16({units.data(), count}, decoded_);
    in_.advance(count * kUnicodeEscapeLength);
    return;
  }
  const size_t known = text.size() > 1 ? kEscapeLetters.find(text[1]) : std::string_view::npos;
  decoded_ += known == std::string_view::npos ? '\\' : kEscapedCharacters[known];
  in_.advance(known == std::string_view::npos ? 1 : 2);
}

void JsonScanner::skip_value(int depth) {
  if (depth > kMaxJsonDepth)
    throw InputError(
        fmt::format("{}: it nests deeper than the limit of {}", in_.position(), kMaxJsonDepth));
  const char first = peek();
  if (first == '{') {
    object([&](std::string_view) { skip_value(depth + 1); });
  } else if (first == '[') {
    array([&] { skip_value(depth + 1); });
  } else {
    scalar();
  }
}

void JsonScanner::fail(const std::string& problem) const {
  throw SyntaxError(in_.position() + ": " + problem);
}

void JsonScanner::fail_expecting(char wanted) const {
  const bool comma_allowed = wanted == '}' || wanted == ']';
  fail(fmt::format("expected {}'{}', and found '{}'", comma_allowed ? "',' or " : "", wanted,
                   printable({in_.at(), 1})));
}

}  // namespace muzero::profile
