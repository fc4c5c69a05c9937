#include "core/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "core/text.h"

namespace muzero {

std::string read_file(const Path& path, uint64_t max_bytes) {
  std::ifstream in(path, std::ios::binary);
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (in) {
    in.read(block.data(), block.size());
    bytes.append(block.data(), in.gcount());
    if (bytes.size() > max_bytes) {
      throw InputError(fmt::format("{} is larger than the limit of {}", path.string(),
                                   readable_bytes(static_cast<double>(max_bytes))));
    }
  }
  if (!in.eof())
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  return bytes;
}

std::string read_text_file(const Path& path, uint64_t max_bytes) {
  const std::string bytes = read_file(path, max_bytes);
  if (bytes.starts_with("\xff\xfe")) return from_utf16(bytes.substr(2), false);
  if (bytes.starts_with("\xfe\xff")) return from_utf16(bytes.substr(2), true);
  return bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

void write_atomically(const Path& path, std::string_view bytes) {
  const Path partial = path.string() + ".partial";
  try {
    File file(partial, O_WRONLY | O_CREAT | O_TRUNC);
    file.write(bytes);
    file.sync();
    std::filesystem::rename(partial, path);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    throw;
  }
  File(std::filesystem::absolute(path).parent_path(), O_RDONLY).sync();
}

File::File(Path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail("open");
}

File::~File() { ::close(descriptor_); }

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail("write");
    if (written > 0) bytes.remove_prefix(written);
  }
}

void File::sync() {
  // Some file systems cannot sync a folder, and say so with EINVAL.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail("write");
}

uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail("read");
  return status.st_size;
}

void File::truncate(uint64_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail("shorten");
}

bool File::try_lock() {
  // A file system without locks, as some clusters have, must not keep anyone from training.
  return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void File::fail(std::string_view action) const {
  throw DiskError(fmt::format("cannot {} {}: {}", action, path_.string(), std::strerror(errno)));
}

}  // namespace muzero
