#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace muzero::maze {

// The encodings of whole-number arrays in a .zanj. Decoders throw an InputError.

struct ElementType {
  const char* name;  // NumPy's
  const char* code;  // in an NPY header, after the byte order
  int width;
  bool is_signed;

  static const ElementType& named(std::string_view name_or_code);
  bool is_bool() const { return name[0] == 'b'; }
};

/// Row-major and little-endian. It does not own its bytes.
struct Array {
  const ElementType* type = nullptr;
  std::vector<int64_t> shape;
  std::string_view bytes;

  int64_t operator[](size_t index) const {
    return type->width == 1 ? (type->is_signed ? int64_t{static_cast<int8_t>(bytes[index])}
                                               : int64_t{static_cast<uint8_t>(bytes[index])})
                            : wide(index);
  }
  int64_t wide(size_t index) const;
  size_t size() const { return bytes.size() / type->width; }
  std::string shape_text() const;
  void require_whole() const;
};

/// `storage` is used only for an array in Fortran's order.
Array from_npy(std::string_view file, std::string& storage);
std::string to_npy(const Array& array);

/// JSON lists nested as the shape says.
void decode_lists(std::string_view text, const Array& described, std::string& bytes);
void encode_lists(const Array& array, std::string& text);
void decode_base64(std::string_view text, std::string& bytes);
void decode_hex(std::string_view text, std::string& bytes);
void encode_hex(std::string_view bytes, std::string& text);

/// The whole numbers in a text such as "[3, 4]" or "(3,)".
std::vector<int64_t> extents_in(std::string_view text);

}  // namespace muzero::maze
