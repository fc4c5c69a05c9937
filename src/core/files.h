#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "muzero/error.h"

namespace muzero {

using Path = std::filesystem::path;

/// A file could not be opened or written.
class DiskError : public Error {
 public:
  using Error::Error;
};

std::string read_file(const Path& path, uint64_t most_bytes = UINT64_MAX);

/// A user's text file as UTF-8, whether it was saved with a byte-order mark or as UTF-16.
std::string read_text_file(const Path& path, uint64_t most_bytes);

/// After a crash at any moment, `path` holds either its old bytes or all the new ones.
void write_atomically(const Path& path, std::string_view bytes);

/// An open file descriptor whose failures name the file and the cause.
class File {
 public:
  File(Path path, int flags);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  void write(std::string_view bytes);
  void sync();
  uint64_t size() const;
  void truncate(uint64_t size);
  /// False if another process holds the lock, which lasts as long as the descriptor.
  bool try_lock();

 private:
  [[noreturn]] void fail(std::string_view action) const;

  Path path_;
  int descriptor_;
};

}  // namespace muzero
