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

std::string read_file(const Path& path, uint64_t max_bytes = UINT64_MAX);

/// Reads a user's text file as UTF-8. It may have a byte-order mark, or have been saved as UTF-16.
std::string read_text_file(const Path& path, uint64_t max_bytes);

/// Replaces a file so that, after a crash at any moment, it holds either its old bytes or all the
/// new ones.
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
  /// Takes an exclusive lock, which lasts until the file is closed. Returns false if another
  /// process holds it.
  bool try_lock();

 private:
  [[noreturn]] void fail(std::string_view action) const;

  Path path_;
  int descriptor_;
};

}  // namespace muzero
