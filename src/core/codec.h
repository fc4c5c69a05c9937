#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace muzero {

/// Appends `bytes` to `out`. They are compressed with zstd if that makes them shorter, and
/// otherwise copied.
void append_compressed(std::span<const uint8_t> bytes, std::string& out);

/// Undoes append_compressed. `out` must have the original size.
void decompress(std::string_view stored, std::span<uint8_t> out);

/// Appends the Base64 encoding of `bytes` to `text`.
void encode_base64(std::string_view bytes, std::string& text);

/// The hexadecimal SHA-256 of the parts, one after another.
std::string sha256(std::initializer_list<std::string_view> parts);

}  // namespace muzero
