#pragma once

#include <array>

#include "muzero/error.h"
#include "profile/input.h"

namespace muzero::profile {

/// Thrown when the input ends in the middle of a value.
struct TruncatedInput {};

class SyntaxError : public InputError {
 public:
  using InputError::InputError;
};

/// A streaming JSON parser. No library both streams and accepts what profilers really write: raw
/// control bytes, stray backslashes, bare words, trailing commas and a missing end.
class JsonScanner {
 public:
  explicit JsonScanner(Input& input) : in_(input) {}

  /// The next byte that is not white space, without consuming it.
  char peek() {
    const char character = *in_.at();
    return static_cast<unsigned char>(character) > ' ' ? character : peek_past_spaces();
  }
  bool take(char wanted) {
    if (peek() != wanted) return false;
    in_.advance(1);
    return true;
  }
  void expect(char wanted) {
    if (!take(wanted)) fail_expecting(wanted);
  }

  /// Reads a string or a bare word. The result is valid until the next call.
  std::string_view scalar() { return peek() == '"' ? string() : word(); }
  void skip_value(int depth = 0);

  /// Calls `member` with each key. It must read or skip the value, and the key is valid until it
  /// does.
  template <class Member>
  void object(const Member& member) {
    expect('{');
    while (!take('}')) {
      if (peek() != '"') fail_expecting('"');
      std::string_view key = string();
      if (in_.at()[0] != ':') {
        // Looking for the colon may move the window, so the key is copied out of it.
        key_ = key;
        key = key_;
      }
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

  /// Records that this JSON is a profile. Until then a line end inside a string is an error, so
  /// that plain text which only looks like JSON is rejected early.
  void confirm_profile() { is_profile_ = true; }
  bool is_profile() const { return is_profile_; }
  [[noreturn]] void fail(const std::string& problem) const;

 private:
  std::string_view string() {
    const char* first = in_.at() + 1;
    const char* last = first;
    while (static_cast<unsigned char>(*last) >= ' ' && *last != '"' && *last != '\\') ++last;
    if (*last != '"') return string_slow_path();
    in_.advance(last - first + 2);
    return {first, last};
  }
  std::string_view word();
  /// Reads a string that has escapes or control bytes, or that crosses the end of the window.
  std::string_view string_slow_path();
  void read_escape();
  char peek_past_spaces();
  [[noreturn]] void fail_expecting(char wanted) const;

  Input& in_;
  std::string decoded_, key_;
  bool is_profile_ = false;
};

}  // namespace muzero::profile
