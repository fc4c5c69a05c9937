#include "simd/truncated_normal.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/random.h"
#include "core/text.h"
#include "muzero/error.h"

namespace muzero {
namespace {

void require_valid(const TruncatedNormalBlock& block, int count, size_t first) {
  const auto valid = [&](int i) {
    return static_cast<int>(std::abs(block.mean[i]) < INFINITY) &
           static_cast<int>(block.scale[i] > 0) & static_cast<int>(block.scale[i] < INFINITY) &
           static_cast<int>(block.high[i] - block.low[i] >= 0);
  };
  int all = 1;
  for (int i = 0; i < count; ++i) all &= valid(i);
  if (all != 0) return;
  for (int i = 0; i < count; ++i) {
    if (valid(i) != 0) continue;
    const std::string draw = fmt::format("draw {}: ", first + i);
    if (!std::isfinite(block.mean[i]))
      throw InputError(fmt::format("{}loc must be finite, and is {:g}", draw, block.mean[i]));
    if (!(block.scale[i] > 0 && block.scale[i] < INFINITY))
      throw InputError(
          fmt::format("{}scale must be positive and finite, and is {:g}", draw, block.scale[i]));
    throw InputError(fmt::format("{}low must be below high, and they are {} and {}", draw,
                                 exact(block.low[i]), exact(block.high[i])));
  }
}

}  // namespace

void draw_truncated_normals(const TruncatedNormals& given, std::span<const uint64_t> keys,
                            uint64_t seed, std::span<double> draws, const Kernels& kernels) {
  thread_local TruncatedNormalBlock own_block{};
  TruncatedNormalBlock& block = own_block;
  std::array<int, TruncatedNormalBlock::kSize> places, rejected;
  Random random(seed, Stream::sample);
  for (size_t first = 0; first < draws.size(); first += TruncatedNormalBlock::kSize) {
    int count =
        static_cast<int>(std::min<size_t>(TruncatedNormalBlock::kSize, draws.size() - first));
    for (const auto& [from, to] : {std::pair(given.mean, &block.mean),
                                   {given.scale, &block.scale},
                                   {given.low, &block.low},
                                   {given.high, &block.high}}) {
      if (from.size() == 1) {
        std::fill_n(to->begin(), count, from[0]);
      } else {
        std::copy_n(&from[first], count, to->begin());
      }
    }
    require_valid(block, count, first);
    for (int i = 0; i < count; ++i) {
      block.keys[i] = keys.empty() ? random.next() : keys[first + i];
      places[i] = i;
    }
    for (uint64_t attempt = 0; count > 0; ++attempt) {
      kernels.try_truncated_normal(block, count, attempt);
      const int tried = std::exchange(count, 0);
      for (int i = 0; i < tried; ++i) {
        draws[first + places[i]] = block.draws[i];
        rejected[count] = i;
        count += static_cast<int>(std::isnan(block.draws[i]));
      }
      for (int i = 0; i < count; ++i) {
        const int from = rejected[i];
        for (TruncatedNormalBlock::Column* column :
             {&block.mean, &block.scale, &block.low, &block.high})
          (*column)[i] = (*column)[from];
        block.keys[i] = block.keys[from];
        places[i] = places[from];
      }
    }
  }
}

}  // namespace muzero
