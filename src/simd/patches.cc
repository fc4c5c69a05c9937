#include "simd/patches.h"

#include <algorithm>
#include <cstring>

namespace muzero {
namespace {

// Lines are often a few floats long, where a call to memcpy would cost more than the copy.
void copy_line(const float* from, int count, float* to) {
  constexpr int kPiece = 4;
  if (count < kPiece || count > 16 * kPiece) {
    std::copy_n(from, count, to);
    return;
  }
  for (int i = 0; i < count - kPiece; i += kPiece) {
    std::memcpy(to + i, from + i, sizeof(float) * kPiece);
    asm("");  // keeps the compiler from turning the loop back into that call
  }
  std::memcpy(to + count - kPiece, from + count - kPiece, sizeof(float) * kPiece);
}

}  // namespace

Patches::Patches(const Node& convolution, const Shape& in)
    : in_(in),
      out_(convolution.shape),
      kernel_(convolution.kernel),
      stride_(convolution.stride),
      padding_(convolution.padding) {}

int Patches::block() const { return std::clamp(32 * 1024 / size() / 48, 1, 4) * 48; }

/// Calls visit(offset in the patches, offset in the images, floats) for each line of each patch,
/// as far as it lies inside the image.
template <class Visit>
void Patches::for_each_line(int64_t first, int count, const Visit& visit) const {
  const ptrdiff_t channels = in_.channels;
  int64_t image = first / out_.pixels();
  int y = static_cast<int>(first % out_.pixels()) / out_.width;
  int x = static_cast<int>(first % out_.width);
  for (ptrdiff_t patch = 0; patch < count; ++patch) {
    const int top = y * stride_ - padding_;
    const int left = x * stride_ - padding_;
    const int begin = std::max(0, -left);
    const int length = (std::min(kernel_, in_.width - left) - begin) * in_.channels;
    const int end_line = length > 0 ? std::min(kernel_, in_.height - top) : 0;
    for (int line = std::max(0, -top); line < end_line; ++line) {
      visit(((patch * kernel_ + line) * kernel_ + begin) * channels,
            ((image * in_.height + top + line) * in_.width + left + begin) * channels, length);
    }
    if (++x < out_.width) continue;
    x = 0;
    if (++y < out_.height) continue;
    y = 0;
    ++image;
  }
}

void Patches::gather(const float* images, int64_t first, int count, float* patches) const {
  ptrdiff_t written = 0;
  for_each_line(first, count, [&](ptrdiff_t to, ptrdiff_t from, int length) {
    if (to > written) std::fill(patches + written, patches + to, 0.0F);
    copy_line(images + from, length, patches + to);
    written = to + length;
  });
  std::fill(patches + written, patches + static_cast<ptrdiff_t>(count) * size(), 0.0F);
}

void Patches::scatter(const float* patches, int64_t first, int count, float* images) const {
  for_each_line(first, count, [&](ptrdiff_t from, ptrdiff_t to, int length) {
    float* __restrict sum = images + to;
    for (int i = 0; i < length; ++i) sum[i] += patches[from + i];
  });
}

}  // namespace muzero
