#pragma once

#include <array>

#include "muzero/error.h"
#include "profile/input.h"

namespace muzero::profile {

/// The input ended in the middle of something.
struct CutShort {};

class SyntaxError : public InputError {
 public:
  using InputError::InputError;
};

/// Reads JSON as it streams by. No library does that and also takes what profilers really write:
/// raw control bytes, stray backslashes, bare words, trailing commas and no end.
class JsonScanner {
 public:
  explicit JsonScanner(Input& input) : in_(input) {}

  /// The next byte that is not white space, left in place.
  char peek() {
    const char letter = *in_.at();
    return static_cast<unsigned char>(letter) > ' ' ? letter : peek_past_spaces();
  }
  bool take(char wanted) {
    if (peek() != wanted) return false;
    in_.advance(1);
    return true;
  }
  void expect(char wanted) {
    if (!take(wanted)) fail_expecting(wanted);
  }

  /// A string or a bare word, which holds until the next call.
  std::string_view scalar() { return peek() == '"' ? string() : word(); }
  void skip_value(int depth = 0);

  /// `member` gets each key, and must read or skip the value. The key holds until it does.
  template <class Member>
  void object(const Member& member) {
    expect('{');
    while (!take('}')) {
      if (peek() != '"') fail_expecting('"');
      std::string_view key = string();
      if (in_.at()[0] != ':') key = key_ = key;  // the window may move before the colon
      expect(':');
      member(key);
      if (!take(',') && peek() != '}') fail_expecting('}');
    }
  }

  template <class Item>
  void array(const Item& item) {
    expect('[');
    while (!take(']')) {
      item();
      if (!take(',') && peek() != ']') fail_expecting(']');
    }
  }

  /// Until then a line's end inside a string is an error, so that mere text is soon given back.
  void trust() { trusted_ = true; }
  bool trusted() const { return trusted_; }
  [[noreturn]] void fail(const std::string& problem) const;

 private:
  std::string_view string() {
    const char* first = in_.at() + 1;
    const char* last = first;
    while (static_cast<unsigned char>(*last) >= ' ' && *last != '"' && *last != '\\') ++last;
    if (*last != '"') return unusual_string();
    in_.advance(last - first + 2);
    return {first, last};
  }
  std::string_view word();
  std::string_view unusual_string();
  void read_escape();
  char peek_past_spaces();
  [[noreturn]] void fail_expecting(char wanted) const;

  Input& in_;
  std::string decoded_, key_;
  bool trusted_ = false;
};

}  // namespace muzero::profile
