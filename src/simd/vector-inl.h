// Vector helpers. kernels.cc includes this once for each target, inside that target's namespace.

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kTag;
using Vector = hn::Vec<hn::ScalableTag<float>>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(kTag));
constexpr int kPanel = 2 * kLanes;

HWY_INLINE Vector all(float value) { return hn::Set(kTag, value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(kTag, from); }
HWY_INLINE void store(Vector values, float* to) { hn::StoreU(values, kTag, to); }

/// Lanes from `count` on become `filler`.
HWY_INLINE Vector keep_first(Vector values, ptrdiff_t count, float filler) {
  return count >= kLanes ? values : hn::IfThenElse(hn::FirstN(kTag, count), values, all(filler));
}

// Masked stores are microcoded on AMD's cores, and slower than these few moves.
HWY_INLINE void store_first(Vector values, ptrdiff_t count, float* to) {
  if (HWY_LIKELY(count >= kLanes)) {
    store(values, to);
    return;
  }
  std::array<float, kLanes> spilled;
  store(values, spilled.data());
  const float* from = spilled.data();
  HWY_UNROLL(4)
  for (int piece = kLanes / 2; piece > 0; piece /= 2) {
    if ((count & piece) == 0) continue;
    std::memcpy(to, from, piece * sizeof(float));
    to += piece;
    from += piece;
  }
}

/// e^x to a few units in the last place, for x from -80 to 80. NaN stays NaN.
HWY_INLINE Vector exponential(Vector x) {
  // Adding 1.5 × 2^23 rounds to a whole number, and leaves it in the low bits.
  const Vector rounder = all(0x1.8p23F);
  const Vector shifted = hn::MulAdd(x, all(std::numbers::log2e_v<float>), rounder);
  const Vector rest = hn::NegMulAdd(shifted - rounder, all(std::numbers::ln2_v<float>), x);
  Vector series = all(1.0F / 720);
  for (const float coefficient : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = hn::MulAdd(series, rest, all(coefficient));
  }
  const hn::RebindToSigned<decltype(kTag)> bits;
  const auto power = hn::ShiftLeft<23>(hn::BitCast(bits, shifted) + hn::Set(bits, 127));
  return series * hn::BitCast(kTag, power);
}

// The limit comes first in Min and Max, because x86 then lets a NaN through.
HWY_INLINE Vector clamped_exp(Vector x) { return exponential(hn::Max(all(-80), x)); }

HWY_INLINE Vector hyperbolic_tangent(Vector x) {
  return all(1) - all(2) / (clamped_exp(hn::Min(all(80), x + x)) + all(1));
}

/// relu with a slope of 0, leaky_relu with more, and nothing at all with 1.
HWY_INLINE Vector rectify(Vector x, Vector slope) { return hn::Max(x * slope, x); }

HWY_INLINE float slope_of(Activation activation, float slope) {
  return activation == Activation::relu || activation == Activation::leaky_relu ? slope : 1;
}
