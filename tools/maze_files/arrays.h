#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace muzero::maze {

// The encodings of integer and boolean arrays in a .zanj file. Decoders throw an InputError.

/// A NumPy dtype.
struct ElementType {
  const char* name;  // such as "int64"
  const char* code;  // such as "i8", which follows the byte order in an NPY header
  int width;         // in bytes
  bool is_signed;

  static const ElementType& named(std::string_view name_or_code);
  bool is_bool() const { return name[0] == 'b'; }
};

/// A view of a row-major, little-endian array. It does not own its bytes.
struct Array {
  const ElementType* type = nullptr;
  std::vector<int64_t> shape;
  std::string_view bytes;

  int64_t operator[](size_t index) const {
    if (type->width != 1) return multibyte_element(index);
    if (type->is_signed) return int64_t{static_cast<int8_t>(bytes[index])};
    return int64_t{static_cast<uint8_t>(bytes[index])};
  }
  int64_t multibyte_element(size_t index) const;
  size_t size() const { return bytes.size() / type->width; }
  std::string shape_text() const;
  /// Throws unless the bytes fill the shape exactly.
  void check_size() const;
};

/// Parses an NPY file. The result views `file`, or a row-major copy in `storage` if the file is in
/// Fortran order.
Array from_npy(std::string_view file, std::string& storage);
std::string to_npy(const Array& array);

// Each decoder replaces `bytes`, and each encoder appends to `text`.

/// Parses nested JSON lists, which must have the type and the shape of `described`.
void decode_lists(std::string_view text, const Array& described, std::string& bytes);
void encode_lists(const Array& array, std::string& text);
void decode_base64(std::string_view text, std::string& bytes);
void decode_hex(std::string_view text, std::string& bytes);
void encode_hex(std::string_view bytes, std::string& text);

/// Parses a shape such as "[3, 4]" or "(3,)".
std::vector<int64_t> parse_shape(std::string_view text);

}  // namespace muzero::maze
