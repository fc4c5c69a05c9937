#include "maze_files/arrays.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <charconv>
#include <cstring>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero::maze {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr size_t kMaxDimensions = 8;

/// The value of `key` in an NPY header: the text between the next `opener` and `closer`.
std::string_view header_value(std::string_view header, std::string_view key, char opener,
                              char closer) {
  const size_t at = header.find(key);
  const size_t begin = at == std::string_view::npos ? at : header.find(opener, at + key.size());
  const size_t end = begin == std::string_view::npos ? begin : header.find(closer, begin + 1);
  if (end == std::string_view::npos) throw InputError(fmt::format("its NPY header has no {}", key));
  return header.substr(begin + 1, end - begin - 1);
}

void to_row_major(const Array& array, std::string& bytes) {
  bytes.resize(array.bytes.size());
  for (size_t from = 0; from < array.size(); ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const int64_t extent : array.shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    array.bytes.copy(&bytes[to * array.type->width], array.type->width, from * array.type->width);
  }
}

/// Writes nested JSON lists from element `index` on, and returns the end of what it wrote.
char* write_lists(const Array& array, size_t dimension, size_t& index, char* out) {
  static constexpr std::array<char[8], 2> kWords{"false,", "true,"};
  *out++ = '[';
  for (int64_t i = 0; i < array.shape[dimension]; ++i) {
    if (dimension + 1 < array.shape.size()) {
      out = write_lists(array, dimension + 1, index, out);
      *out++ = ',';
    } else if (array.type->is_bool()) {
      const int value = array.bytes[index++] & 1;
      std::memcpy(out, kWords[value], sizeof kWords[value]);
      out += 6 - value;
    } else {
      out = std::to_chars(out, out + 20, array[index++]).ptr;
      *out++ = ',';
    }
  }
  if (array.shape[dimension] > 0) --out;  // the bracket replaces the last comma
  *out = ']';
  return out + 1;
}

/// Whether the magnitude of `value` is too large for `type`.
bool overflows(int64_t value, const ElementType& type) {
  if (type.width >= 8) return false;
  const int64_t limit = int64_t{1} << (8 * type.width - (type.is_signed ? 1 : 0));
  return value >= limit || value < -limit;
}

}  // namespace

const ElementType& ElementType::named(std::string_view name_or_code) {
  static constexpr std::array<ElementType, 9> kAll{{{"bool", "b1", 1, false},
                                                    {"int64", "i8", 8, true},
                                                    {"int8", "i1", 1, true},
                                                    {"int16", "i2", 2, true},
                                                    {"int32", "i4", 4, true},
                                                    {"uint8", "u1", 1, false},
                                                    {"uint16", "u2", 2, false},
                                                    {"uint32", "u4", 4, false},
                                                    {"uint64", "u8", 8, false}}};
  for (const ElementType& type : kAll) {
    if (name_or_code == type.name || name_or_code == type.code) return type;
  }
  throw InputError(fmt::format("its type is '{}', and not booleans or little-endian whole numbers",
                               printable(name_or_code.substr(0, 40))));
}

int64_t Array::multibyte_element(size_t index) const {
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * type->width], type->width);
  // Shifting up and back down extends the sign.
  const int unused_bits = type->is_signed ? 64 - 8 * type->width : 0;
  return static_cast<int64_t>(bits << unused_bits) >> unused_bits;
}

std::string Array::shape_text() const { return fmt::format("[{}]", fmt::join(shape, ",")); }

void Array::check_size() const {
  double count = type->width;
  for (const int64_t extent : shape) count *= static_cast<double>(extent);
  if (count != static_cast<double>(bytes.size()))
    throw InputError(
        fmt::format("it has {} values, which do not fill its shape {}", size(), shape_text()));
}

std::vector<int64_t> parse_shape(std::string_view text) {
  std::vector<int64_t> extents;
  const char* end = text.data() + text.size();
  for (const char* at = text.data(); at < end;) {
    if (std::string_view("[](), \t\r\nL").find(*at) != std::string_view::npos) {
      ++at;
      continue;
    }
    const auto [after, error] = std::from_chars(at, end, extents.emplace_back());
    if (error != std::errc() || extents.back() < 0 || extents.back() > UINT32_MAX ||
        extents.size() > kMaxDimensions)
      throw InputError("its shape is not a short list of sizes");
    at = after;
  }
  if (extents.empty()) throw InputError("it has no shape");
  return extents;
}

Array from_npy(std::string_view file, std::string& storage) {
  if (!file.starts_with(kNpyMagic) || file.size() < 12) throw InputError("it is not an NPY file");
  const size_t length_bytes = file[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &file[8], length_bytes);
  if (8 + length_bytes + length > file.size()) throw InputError("it is cut short");
  const std::string_view header = file.substr(8 + length_bytes, length);
  std::string_view code = header_value(header, "'descr'", '\'', '\'');
  if (code.starts_with('<') || code.starts_with('|')) code.remove_prefix(1);
  Array array{&ElementType::named(code), parse_shape(header_value(header, "'shape'", '(', ')')),
              file.substr(8 + length_bytes + length)};
  array.check_size();
  if (header_value(header, "'fortran_order'", ':', ',').ends_with("True")) {
    to_row_major(array, storage);
    array.bytes = storage;
  }
  return array;
}

std::string to_npy(const Array& array) {
  const char byte_order = array.type->width == 1 ? '|' : '<';
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({},), }}",
                                   byte_order, array.type->code, fmt::join(array.shape, ","));
  // The data starts at a multiple of 64 bytes, and 10 bytes come before the header.
  header.append(63 - (header.size() + 10) % 64, ' ').push_back('\n');
  std::string file(kNpyMagic);
  file += {'\1', '\0'};  // version 1.0
  file += {static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  file.append(header).append(array.bytes);
  return file;
}

void decode_lists(std::string_view text, const Array& described, std::string& bytes) {
  const int width = described.type->width;
  const size_t dimensions = described.shape.size();
  const auto mismatch_error = [&] {
    return InputError(fmt::format("its data is not {} values in the shape {}", described.type->name,
                                  described.shape_text()));
  };
  std::array<int64_t, kMaxDimensions + 1> counts{};  // of the items so far in each open list
  size_t depth = 0;
  bytes.resize(text.size() * width / 2 + sizeof(int64_t) * 2);
  char* out = bytes.data();
  const char* end = text.data() + text.size();
  for (const char* at = text.data(); at < end;) {
    if (*at == '[') {
      if (depth == dimensions) throw mismatch_error();
      ++counts[depth];
      counts[++depth] = 0;
      ++at;
    } else if (*at == ']') {
      if (depth == 0 || counts[depth] != described.shape[depth - 1]) throw mismatch_error();
      --depth;
      ++at;
    } else if (*at == ',' || static_cast<unsigned char>(*at) <= ' ') {
      ++at;
    } else {
      int64_t value = static_cast<int>(*at == 't');
      if (*at > '9') {
        // This is "true" or "false". A branch between the two would often be mispredicted, so one
        // comparison checks for either "true" or the "alse" of "false".
        if (end - at < 5 || std::memcmp(at + 1 - value, &"alsetrue"[4 * value], 4) != 0)
          throw mismatch_error();
        at += 5 - value;
      } else {
        const auto [after, error] = std::from_chars(at, end, value);
        if (error != std::errc() || overflows(value, *described.type)) throw mismatch_error();
        at = after;
      }
      if (depth != dimensions || at == end || (*at != ',' && *at != ']' && *at > ' '))
        throw mismatch_error();
      ++counts[depth];
      std::memcpy(out, &value, sizeof value);
      out += width;
      if (*at == ',') at += at[1] == ' ' ? 2 : 1;
    }
  }
  bytes.resize(out - bytes.data());
}

void encode_lists(const Array& array, std::string& text) {
  thread_local std::string scratch;
  size_t capacity = 24;
  for (size_t items = 1; const int64_t extent : array.shape) {
    items *= extent;
    capacity += 3 * items;
  }
  capacity += array.size() * (3 * array.type->width + 3);
  if (scratch.size() < capacity) scratch.resize(capacity);
  size_t index = 0;
  text.append(scratch.data(), write_lists(array, 0, index, scratch.data()));
}

void decode_base64(std::string_view text, std::string& bytes) {
  bytes.resize(text.size() / 4 * 3 + 3);
  const int size = text.size() > INT32_MAX
                       ? -1
                       : EVP_DecodeBlock(reinterpret_cast<uint8_t*>(bytes.data()),
                                         reinterpret_cast<const uint8_t*>(text.data()),
                                         static_cast<int>(text.size()));
  if (size < 0) throw InputError("its data is not base64");
  // OpenSSL counts a byte for each padding character.
  int padding = text.ends_with('=') ? 1 : 0;
  if (text.ends_with("==")) padding = 2;
  bytes.resize(std::max(size - padding, 0));
}

void decode_hex(std::string_view text, std::string& bytes) {
  bytes.clear();
  for (size_t at = 0; at < text.size(); at += 2) {
    uint8_t byte = 0;
    if (at + 2 > text.size() ||
        std::from_chars(&text[at], &text[at] + 2, byte, 16).ptr != &text[at] + 2)
      throw InputError("its data is not hexadecimal");
    bytes += static_cast<char>(byte);
  }
}

void encode_hex(std::string_view bytes, std::string& text) {
  for (const unsigned char byte : bytes)
    text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
}

}  // namespace muzero::maze
