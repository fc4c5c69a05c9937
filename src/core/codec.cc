#include "core/codec.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "core/bytes.h"

namespace muzero {

void append_compressed(std::span<const uint8_t> bytes, std::string& out) {
  constexpr size_t kMinBytesToCompress = 256;
  if (bytes.size() >= kMinBytesToCompress) {
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(
        ZSTD_createCCtx(), ZSTD_freeCCtx);
    thread_local std::string compressed;
    compressed.resize(ZSTD_compressBound(bytes.size()));
    const size_t size = ZSTD_compressCCtx(context.get(), compressed.data(), compressed.size(),
                                          bytes.data(), bytes.size(), 1);
    if (ZSTD_isError(size) == 0 && size < bytes.size()) {
      out.append(compressed, 0, size);
      return;
    }
  }
  out.append(bytes_of(bytes));
}

void decompress(std::string_view stored, std::span<uint8_t> out) {
  if (stored.size() == out.size()) {
    std::memcpy(out.data(), stored.data(), out.size());
    return;
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (ZSTD_decompressDCtx(context.get(), out.data(), out.size(), stored.data(), stored.size()) !=
      out.size()) {
    throw Error("a stored frame is damaged");
  }
}

void encode_base64(std::string_view bytes, std::string& text) {
  constexpr size_t kChunkBytes = 3 << 10;
  std::array<uint8_t, kChunkBytes / 3 * 4 + 1> encoded;
  for (size_t at = 0; at < bytes.size(); at += kChunkBytes) {
    const int size = EVP_EncodeBlock(encoded.data(), reinterpret_cast<const uint8_t*>(&bytes[at]),
                                     static_cast<int>(std::min(kChunkBytes, bytes.size() - at)));
    text.append(reinterpret_cast<const char*>(encoded.data()), size);
  }
}

std::string sha256(std::initializer_list<std::string_view> parts) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  std::array<unsigned char, 32> digest{};
  bool ok = EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1;
  for (const std::string_view part : parts) {
    ok = ok && EVP_DigestUpdate(context.get(), part.data(), part.size()) == 1;
  }
  if (!ok || EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) != 1) {
    throw Error("OpenSSL could not compute a SHA-256");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace muzero
