#pragma once

// Four floats at a time, in the instructions that every processor of a platform has, so that a
// search does not depend on which machine runs it.

#ifndef HWY_COMPILE_ONLY_STATIC
#define HWY_COMPILE_ONLY_STATIC
#endif
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

namespace muzero::lanes {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr int kCount = 4;
inline constexpr hn::FixedTag<float, kCount> kTag;
using Floats = hn::Vec<hn::FixedTag<float, kCount>>;

inline Floats all(float value) { return hn::Set(kTag, value); }
inline Floats load(const float* values) { return hn::LoadU(kTag, values); }
inline void store(Floats values, float* to) { hn::StoreU(values, kTag, to); }
inline float sum(Floats values) { return hn::ReduceSum(kTag, values); }
inline float greatest(Floats values) { return hn::ReduceMax(kTag, values); }
inline float least(Floats values) { return hn::ReduceMin(kTag, values); }

/// e^x for x at most 0. It stops at e^-60, so that no legal action's prior is ever zero.
inline Floats decay(Floats x) { return hn::Exp(kTag, hn::Max(x, all(-60))); }

/// The first lane with the greatest score, over `groups` groups of lanes, counted through.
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
