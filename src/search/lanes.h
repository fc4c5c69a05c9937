#pragma once

// Four floats at a time, in the instructions that every processor of a platform has, so that a
// search does not depend on which machine runs it.

#ifndef HWY_COMPILE_ONLY_STATIC
#define HWY_COMPILE_ONLY_STATIC
#endif
#include <hwy/highway.h>

#include <array>
#include <numbers>

namespace muzero::lanes {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr int kCount = 4;
inline constexpr hn::FixedTag<float, kCount> kTag;
using Floats = hn::Vec<hn::FixedTag<float, kCount>>;

inline Floats all(float value) { return hn::Set(kTag, value); }
inline Floats load(const float* values) { return hn::LoadU(kTag, values); }
inline void store(Floats values, float* to) { hn::StoreU(values, kTag, to); }
template <class Number>
Floats of(Number a, Number b, Number c, Number d) {
  const hn::FixedTag<Number, kCount> tag;
  if constexpr (std::is_same_v<Number, float>) {
    return hn::Dup128VecFromValues(tag, a, b, c, d);
  } else {
    return hn::ConvertTo(kTag, hn::Dup128VecFromValues(tag, a, b, c, d));
  }
}
inline float sum(Floats values) { return hn::ReduceSum(kTag, values); }
inline float least(Floats values) { return hn::ReduceMin(kTag, values); }

/// Reads four rows, and gives their columns.
HWY_INLINE void transpose(const std::array<const float*, kCount>& rows, Floats& first,
                          Floats& second, Floats& third, Floats& fourth) {
  const Floats a = hn::InterleaveLower(kTag, load(rows[0]), load(rows[2]));
  const Floats b = hn::InterleaveUpper(kTag, load(rows[0]), load(rows[2]));
  const Floats c = hn::InterleaveLower(kTag, load(rows[1]), load(rows[3]));
  const Floats d = hn::InterleaveUpper(kTag, load(rows[1]), load(rows[3]));
  first = hn::InterleaveLower(kTag, a, c);
  second = hn::InterleaveUpper(kTag, a, c);
  third = hn::InterleaveLower(kTag, b, d);
  fourth = hn::InterleaveUpper(kTag, b, d);
}

/// e^x for x at most 0. It stops at e^-60, so that no legal action's prior is ever zero.
inline Floats exp_nonpositive(Floats x) {
  // Adding 1.5 × 2^23 rounds to a whole number in the low bits; 127 more makes it an exponent.
  constexpr float kRounder = 0x1.8p23F + 127;
  x = hn::Max(x, all(-60));
  const Floats shifted = x * all(std::numbers::log2e_v<float>) + all(kRounder);
  const Floats r = x - (shifted - all(kRounder)) * all(std::numbers::ln2_v<float>);
  const Floats square = r * r;
  const Floats high = (all(1.0F / 24) + r * all(1.0F / 120)) + square * all(1.0F / 720);
  const Floats series = (all(1) + r) + square * ((all(0.5F) + r * all(1.0F / 6)) + square * high);
  const hn::RebindToSigned<decltype(kTag)> bits;
  return series * hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
}

/// The index of the first greatest score among `groups` groups. Lane l of group g has the index
/// g × kCount + l.
template <class ScoreOfGroup>
HWY_INLINE int best_lane(int groups, const ScoreOfGroup& score_of) {
  Floats best = score_of(0);
  if (groups == 1) {
    return static_cast<int>(hn::FindKnownFirstTrue(kTag, hn::Eq(best, hn::MaxOfLanes(kTag, best))));
  }
  Floats number = hn::Iota(kTag, 0);
  Floats best_number = number;
  for (int group = 1; group < groups; ++group) {
    const Floats score = score_of(group);
    number = number + all(kCount);
    best_number = hn::IfThenElse(score > best, number, best_number);
    best = hn::Max(best, score);
  }
  const auto is_best = hn::Eq(best, hn::MaxOfLanes(kTag, best));
  return static_cast<int>(least(hn::IfThenElse(is_best, best_number, all(1e9F))));
}

}  // namespace muzero::lanes
