#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.h"

namespace muzero::profile {

/// Reads up to `size` bytes into `to`, and returns how many it read. 0 means the end of the stream.
using Source = std::function<size_t(char* to, size_t size)>;

/// A buffered reader. It holds a window on a stream that may be far larger than the memory.
class Input {
 public:
  explicit Input(Source source);

  /// The start of the unread bytes. A NUL follows them, so a scan needs no bounds check.
  const char* at() const { return at_; }
  const char* end() const { return end_; }
  void advance(size_t count) { at_ += count; }
  /// The unread bytes in the window. There are at least `count`, unless the stream ends sooner.
  std::string_view ahead(size_t count) {
    if (static_cast<size_t>(end_ - at_) < count) refill(count);
    return {at_, end_};
  }
  /// A source of all the bytes that are still unread. This object must outlive it.
  Source rest();
  int64_t line() const;
  /// The current position, such as "line 3, column 14".
  std::string position() const;

  static constexpr size_t kWindow = 256 << 10;

 private:
  void refill(size_t count);

  Source source_;
  std::vector<char> buffer_;
  char* at_;
  char* end_;
  mutable const char* counted_to_;
  mutable int64_t lines_consumed_ = 0;
  bool at_end_of_stream_ = false;
  int64_t columns_consumed_ = 0;
};

/// Opens a file, or standard input for "-".
Source open_source(const Path& path);
/// Decompresses gzip data, and sets `truncated` if it ends too early.
Source gunzip_source(Input& compressed, bool& truncated);
/// Converts text to UTF-8 without a byte-order mark or colour codes, and with line feeds as line
/// ends.
Source plain_text_source(Input& bytes);
/// Removes colour codes from a text in memory, and turns its line ends into line feeds.
void normalise_text(std::string& text);

}  // namespace muzero::profile
