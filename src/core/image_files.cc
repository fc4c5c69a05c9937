#include "core/image_files.h"

#include <gif_lib.h>
#include <png.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero {
namespace {

struct Region {
  int left, top, right, bottom;  // right and bottom are exclusive
};

uint32_t colour_at(const Picture& picture, int x, int y) {
  const uint8_t* pixel = &picture.rgb[3 * (static_cast<size_t>(y) * picture.width + x)];
  return pixel[0] << 16 | pixel[1] << 8 | pixel[2];
}

/// The bounding box of the pixels that differ. It is never empty, since a GIF frame cannot be.
Region changed_region(const Picture& before, const Picture& after) {
  if (before.rgb.empty()) return {0, 0, after.width, after.height};
  Region region{after.width, after.height, 0, 0};
  for (int y = 0; y < after.height; ++y) {
    for (int x = 0; x < after.width; ++x) {
      if (colour_at(before, x, y) != colour_at(after, x, y))
        region = {std::min(region.left, x), std::min(region.top, y), std::max(region.right, x + 1),
                  y + 1};
    }
  }
  return region.right > 0 ? region : Region{0, 0, 1, 1};
}

struct IndexedImage {
  std::array<GifColorType, 256> palette{};
  std::vector<GifPixelType> pixels;
};

/// Converts a region to a palette and indices. While there are too many colours, it ignores one
/// more low bit of each channel. Colours that then agree share the first one's entry.
IndexedImage to_indexed(const Picture& picture, Region region, int dropped_bits = 0) {
  const uint32_t colour_mask = 0x010101 * (255 >> dropped_bits << dropped_bits);
  IndexedImage result;
  std::unordered_map<uint32_t, GifPixelType> entries;
  for (int y = region.top; y < region.bottom; ++y) {
    for (int x = region.left; x < region.right; ++x) {
      const uint32_t colour = colour_at(picture, x, y);
      const auto [entry, is_new] = entries.try_emplace(colour & colour_mask, entries.size());
      if (entries.size() > result.palette.size())
        return to_indexed(picture, region, dropped_bits + 1);
      if (is_new)
        result.palette[entry->second] = {static_cast<uint8_t>(colour >> 16),
                                         static_cast<uint8_t>(colour >> 8),
                                         static_cast<uint8_t>(colour)};
      result.pixels.push_back(entry->second);
    }
  }
  return result;
}

int append_bytes(GifFileType* file, const GifByteType* bytes, int count) {
  static_cast<std::string*>(file->UserData)->append(reinterpret_cast<const char*>(bytes), count);
  return count;
}

}  // namespace

std::string to_png(const Picture& picture) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = picture.width;
  image.height = picture.height;
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, 0);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, picture.rgb.data(), 0, nullptr) ==
      0)
    throw Error(fmt::format("cannot make the PNG: {}", image.message));
  bytes.resize(size);
  return bytes;
}

GifWriter::GifWriter(double frames_per_second)
    // Browsers slow a shorter delay down to a tenth of a second.
    : delay_centiseconds_(std::max(static_cast<int>(std::lround(100 / frames_per_second)), 2)),
      file_(EGifOpen(&bytes_, append_bytes, nullptr)) {
  if (file_ == nullptr) throw std::bad_alloc();
  EGifSetGifVersion(file_, true);
}

GifWriter::~GifWriter() {
  if (file_ != nullptr) EGifCloseFile(file_, nullptr);
}

void GifWriter::check(int status) const {
  if (status != GIF_OK)
    throw Error(fmt::format("cannot make the GIF: {}", GifErrorString(file_->Error)));
}

void GifWriter::add(Picture picture) {
  if (pending_.rgb.empty()) {
    constexpr std::array<uint8_t, 3> kLoopForever{1, 0, 0};
    check(EGifPutScreenDesc(file_, picture.width, picture.height, 8, 0, nullptr));
    check(EGifPutExtensionLeader(file_, APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(file_, 11, "NETSCAPE2.0"));
    check(EGifPutExtensionBlock(file_, kLoopForever.size(), kLoopForever.data()));
    check(EGifPutExtensionTrailer(file_));
  } else if (picture.width != pending_.width || picture.height != pending_.height) {
    throw EnvironmentError("the environment's picture changed its size within an episode");
  } else {
    write_pending(delay_centiseconds_);
  }
  written_ = std::exchange(pending_, std::move(picture));
}

void GifWriter::write_pending(int delay_centiseconds) {
  const GraphicsControlBlock timing{DISPOSE_DO_NOT, false, delay_centiseconds,
                                    NO_TRANSPARENT_COLOR};
  std::array<GifByteType, 4> block{};
  EGifGCBToExtension(&timing, block.data());
  check(EGifPutExtension(file_, GRAPHICS_EXT_FUNC_CODE, block.size(), block.data()));
  const Region region = changed_region(written_, pending_);
  IndexedImage frame = to_indexed(pending_, region);
  const int bits = GifBitSize(std::ranges::max(frame.pixels) + 1);
  const ColorMapObject palette{1 << bits, bits, false, frame.palette.data()};
  check(EGifPutImageDesc(file_, region.left, region.top, region.right - region.left,
                         region.bottom - region.top, false, &palette));
  check(EGifPutLine(file_, frame.pixels.data(), static_cast<int>(frame.pixels.size())));
}

std::string GifWriter::finish() {
  write_pending(std::max(delay_centiseconds_, 200));
  EGifCloseFile(std::exchange(file_, nullptr), nullptr);
  return std::move(bytes_);
}

}  // namespace muzero
