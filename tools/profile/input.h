#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.h"

namespace muzero::profile {

/// Fills up to `size` bytes, and returns how many. 0 means the end.
using Source = std::function<size_t(char* to, size_t size)>;

/// A window on a stream that may be far larger than the memory.
class Input {
 public:
  explicit Input(Source source);

  /// A NUL follows the window, so that a scan may run up to it unchecked.
  const char* at() const { return at_; }
  const char* end() const { return end_; }
  void advance(size_t count) { at_ += count; }
  /// The window, with at least `count` bytes unless the stream ends sooner.
  std::string_view ahead(size_t count) {
    if (static_cast<size_t>(end_ - at_) < count) refill(count);
    return {at_, end_};
  }
  /// What has not been passed yet. The input must outlive it.
  Source rest();
  int64_t line() const;
  /// "line 3, column 14"
  std::string place() const;

  static constexpr size_t kWindow = 256 << 10;

 private:
  void refill(size_t count);

  Source source_;
  std::vector<char> buffer_;
  char* at_;
  char* end_;
  mutable const char* counted_to_;
  mutable int64_t lines_passed_ = 0;
  bool drained_ = false;
  int64_t columns_passed_ = 0;
};

/// A file, or standard input for "-".
Source open_source(const Path& path);
/// Sets `cut` if the compressed stream stops short.
Source gunzipped(Input& compressed, bool& cut);
/// UTF-8 without a byte-order mark or colour codes, and with only line feeds as line ends.
Source plain_text(Input& bytes);
/// Does the last two to a whole text.
void clean_up(std::string& text);

}  // namespace muzero::profile
