#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "muzero/error.h"

namespace muzero {

static_assert(std::endian::native == std::endian::little, "stored formats are little-endian");

template <class T>
concept PlainData = std::is_trivially_copyable_v<T>;

template <class Range>
std::string_view bytes_of(const Range& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(*values.data())};
}

/// Throws unless stored data passes a check. A checksum shows only that the data is as it was
/// written, and not that this program wrote it.
inline void require_stored(bool valid, const char* what) {
  if (!valid) throw Error(std::string("stored data is damaged, in ") + what);
}

/// Whether a stored counter is not negative, and small enough to keep counting without overflow.
inline bool is_count(int64_t number) { return number >= 0 && number < int64_t{1} << 60; }

/// Writes values one after another. ByteReader takes the same calls, so that one function
/// templated over the two defines a format for both directions.
class ByteWriter {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (write(values), ...);
  }
  const std::string& bytes() const { return bytes_; }

 private:
  template <PlainData T>
  void write(const T& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <PlainData T>
  void write(const std::vector<T>& values) {
    write(uint64_t{values.size()});
    bytes_.append(bytes_of(values));
  }
  void write(const std::string& text) {
    write(uint64_t{text.size()});
    bytes_.append(text);
  }

  std::string bytes_;
};

/// Reads what ByteWriter wrote, and throws if the bytes end too early.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (read(values), ...);
  }
  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }
  bool at_end() const { return rest_.empty(); }
  size_t bytes_left() const { return rest_.size(); }

 private:
  std::string_view take(uint64_t count, size_t size) {
    if (count > rest_.size() / size) throw Error("stored data ends too early");
    const std::string_view taken = rest_.substr(0, count * size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <PlainData T>
  void read(T& value) {
    std::memcpy(&value, take(1, sizeof value).data(), sizeof value);
  }
  template <PlainData T>
  void read(std::vector<T>& values) {
    const std::string_view bytes = take(next<uint64_t>(), sizeof(T));
    values.resize(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
  }
  void read(bool& flag) { flag = next<uint8_t>() != 0; }
  void read(std::string& text) { text = take(next<uint64_t>(), 1); }

  std::string_view rest_;
};

}  // namespace muzero
