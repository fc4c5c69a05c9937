#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

namespace muzero {

/// h(x) = sign(x)(√(|x| + 1) − 1) + 0.001x, in the form that keeps tiny numbers precise.
inline float squash(float x) { return x / (std::sqrt(std::abs(x) + 1) + 1) + 0.001F * x; }

/// The inverse of squash, in the form that does not cancel in single precision.
inline float unsquash(float y) {
  const float size = std::abs(y);
  const float root_less_one = 2 * size / (1.002F + std::sqrt(1.002F * 1.002F + 0.004F * size));
  return std::copysign(root_less_one * (root_less_one + 2), y);
}

/// How a head represents a scalar: as itself with one bin, or else as a distribution over bins
/// evenly spaced, after squashing, from −limit to limit.
struct Support {
  int bins = 1;
  float limit = 1;
  /// If this is not negative, the bins are an AdaptiveSupport's and `limit` is unused. It is then
  /// the offset of the TargetStatistics in Weights::statistics.
  int64_t statistics = -1;

  struct TwoHot {
    int lower;  // the upper bin is the next one
    float upper_share;
  };

  bool scalar() const { return bins == 1; }
  bool adaptive() const { return statistics >= 0; }
  float lowest() const { return -squash(limit); }
  float spacing() const { return -2 * lowest() / static_cast<float>(bins - 1); }

  TwoHot encode(float x) const {
    const float place = (squash(std::clamp(x, -limit, limit)) - lowest()) / spacing();
    const int lower = std::clamp(static_cast<int>(place), 0, bins - 2);
    return {lower, std::min(place - static_cast<float>(lower), 1.0F)};
  }
  /// Converts expected bin indices, counted from the middle bin, into scalars, in place.
  void decode(std::span<float> mean_bins) const {
    const float step = spacing();
    for (float& number : mean_bins) number = unsquash(number * step);
  }
};

}  // namespace muzero
