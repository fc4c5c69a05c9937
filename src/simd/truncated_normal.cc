#include "simd/truncated_normal.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/random.h"
#include "core/text.h"
#include "muzero/error.h"

namespace muzero {
namespace {

constexpr int kSize = TruncatedNormalBlock::kSize;

void refuse_invalid_draw(const TruncatedNormalBlock& block, int count, size_t first) {
  for (int i = 0; i < count; ++i) {
    const std::string draw = fmt::format("draw {}: ", first + i);
    if (!std::isfinite(block.mean[i]))
      throw InputError(fmt::format("{}loc must be finite, and is {:g}", draw, block.mean[i]));
    if (!(block.scale[i] > 0 && block.scale[i] < INFINITY))
      throw InputError(
          fmt::format("{}scale must be positive and finite, and is {:g}", draw, block.scale[i]));
    if (!(block.high[i] - block.low[i] >= 0))
      throw InputError(fmt::format("{}low must be below high, and they are {} and {}", draw,
                                   exact(block.low[i]), exact(block.high[i])));
  }
}

/// Room for a block whose parameters cannot be read where they lie.
struct BlockCopy {
  std::array<double, kSize> mean, scale, low, high;
  std::array<uint64_t, kSize> keys;

  TruncatedNormalBlock block() const {
    return {mean.data(), scale.data(), low.data(), high.data(), keys.data()};
  }
};

/// A whole block of one parameter. The last, short block is copied, since kernels read past it.
const double* column_of(std::span<const double> given, size_t first, int count,
                        std::array<double, kSize>& copy) {
  if (given.size() == 1) {
    std::fill_n(copy.begin(), count, given[0]);
    return copy.data();
  }
  if (count == kSize) return &given[first];
  std::copy_n(&given[first], count, copy.begin());
  return copy.data();
}

}  // namespace

void draw_truncated_normals(const TruncatedNormals& given, std::span<const uint64_t> keys,
                            uint64_t seed, std::span<double> draws, const Kernels& kernels) {
  // Keys this far apart on SplitMix64's sequence leave each draw a million numbers of its own.
  constexpr uint64_t kKeyStep = 0x9e3779b97f4a7c15 * 0x100001;
  thread_local BlockCopy own_copy{};
  BlockCopy& copy = own_copy;
  std::array<double, kSize> tried;
  std::array<int, kSize> places, rejected;
  uint64_t next_key = Random(seed, Stream::sample).next();
  for (size_t first = 0; first < draws.size(); first += kSize) {
    int count = static_cast<int>(std::min<size_t>(kSize, draws.size() - first));
    TruncatedNormalBlock block{column_of(given.mean, first, count, copy.mean),
                               column_of(given.scale, first, count, copy.scale),
                               column_of(given.low, first, count, copy.low),
                               column_of(given.high, first, count, copy.high), copy.keys.data()};
    if (!kernels.are_valid_normals(block, count)) refuse_invalid_draw(block, count, first);
    for (int i = 0; i < count; ++i, next_key += kKeyStep) {
      copy.keys[i] = keys.empty() ? next_key : keys[first + i];
      places[i] = i;
    }
    for (uint64_t attempt = 0; count > 0; ++attempt, block = copy.block()) {
      kernels.try_truncated_normal(block, count, attempt, tried.data());
      const int before = std::exchange(count, 0);
      for (int i = 0; i < before; ++i) {
        draws[first + places[i]] = tried[i];
        rejected[count] = i;
        count += static_cast<int>(std::isnan(tried[i]));
      }
      for (int i = 0; i < count; ++i) {
        const int from = rejected[i];
        copy.mean[i] = block.mean[from];
        copy.scale[i] = block.scale[from];
        copy.low[i] = block.low[from];
        copy.high[i] = block.high[from];
        copy.keys[i] = block.keys[from];
        places[i] = places[from];
      }
    }
  }
}

}  // namespace muzero
