#include "profile/json_scanner.h"

#include <charconv>

#include "core/text.h"

namespace muzero::profile {
namespace {

constexpr int kDeepestJson = 200;
constexpr size_t kLongestString = 64'000'000;
constexpr size_t kLongestWord = 400;

constexpr std::array<bool, 256> kInWord = [] {
  std::array<bool, 256> table{};
  for (const unsigned char letter : std::string_view("0123456789+-./_")) table[letter] = true;
  for (int letter = 'a'; letter <= 'z'; ++letter) table[letter] = table[letter - 'a' + 'A'] = true;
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
    if (in_.ahead(1).empty()) throw CutShort();
  }
}

std::string_view JsonScanner::word() {
  const char* first = in_.ahead(kLongestWord + 1).data();
  const char* last = first;
  while (kInWord[static_cast<unsigned char>(*last)]) ++last;
  if (last == first) fail(fmt::format("expected a value, and found '{}'", printable({first, 1})));
  if (static_cast<size_t>(last - first) > kLongestWord)
    fail(fmt::format("a number is longer than the limit of {} bytes", kLongestWord));
  if (last == in_.end()) throw CutShort();
  in_.advance(last - first);
  return {first, last};
}

std::string_view JsonScanner::unusual_string() {
  decoded_.clear();
  in_.advance(1);
  for (;;) {
    const std::string_view window = in_.ahead(1);
    if (window.empty()) throw CutShort();
    size_t plain = 0;
    while (static_cast<unsigned char>(window.data()[plain]) >= ' ' && window[plain] != '"' &&
           window[plain] != '\\')
      ++plain;
    decoded_ += window.substr(0, plain);
    in_.advance(plain);
    if (decoded_.size() > kLongestString) {
      throw InputError(fmt::format("{}: a string is longer than the limit of {}", in_.place(),
                                   readable_bytes(kLongestString)));
    }
    if (plain == window.size()) continue;
    const char letter = window[plain];
    if (letter == '\\') {
      read_escape();
      continue;
    }
    if (letter == '\n' && !trusted_) fail("a string is not closed");
    in_.advance(1);
    if (letter == '"') return decoded_;
    decoded_ += letter == '\t' ? ' ' : letter;
  }
}

void JsonScanner::read_escape() {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  const std::string_view text = in_.ahead(2 * kUnicodeEscapeLength);
  if (const std::optional<char16_t> first = parse_unicode_escape(text)) {
    const std::array units{*first,
                           parse_unicode_escape(text.substr(kUnicodeEscapeLength)).value_or(0)};
    const size_t count = is_high_surrogate(units[0]) && is_low_surrogate(units[1]) ? 2 : 1;
    append_utf16({units.data(), count}, decoded_);
    in_.advance(count * kUnicodeEscapeLength);
    return;
  }
  const size_t known = text.size() > 1 ? kLetters.find(text[1]) : std::string_view::npos;
  decoded_ += known == std::string_view::npos ? '\\' : kMeanings[known];
  in_.advance(known == std::string_view::npos ? 1 : 2);
}

void JsonScanner::skip_value(int depth) {
  if (depth > kDeepestJson)
    throw InputError(
        fmt::format("{}: it nests deeper than the limit of {}", in_.place(), kDeepestJson));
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
  throw SyntaxError(in_.place() + ": " + problem);
}

void JsonScanner::fail_expecting(char wanted) const {
  fail(fmt::format("expected {}{}', and found '{}'",
                   wanted == '}' || wanted == ']' ? "',' or '" : "'", wanted,
                   printable({in_.at(), 1})));
}

}  // namespace muzero::profile
