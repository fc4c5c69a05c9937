// Vector helpers. kernels.cc includes this once for each target, inside that target's namespace.

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kTag;
using Vector = hn::Vec<hn::ScalableTag<float>>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(kTag));
constexpr int kPanel = 2 * kLanes;
constexpr hn::RebindToSigned<decltype(kTag)> kIntegers;
using Integers = hn::Vec<decltype(kIntegers)>;
constexpr hn::FixedTag<float, 4> kFourTag;
using Four = hn::Vec<decltype(kFourTag)>;

HWY_INLINE Vector all(float value) { return hn::Set(kTag, value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(kTag, from); }
HWY_INLINE void store(Vector values, float* to) { hn::StoreU(values, kTag, to); }

/// Fetches what lies `ahead` floats on, which may be outside any array.
HWY_INLINE void prefetch(const float* from, ptrdiff_t ahead) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(from) + ahead * sizeof(float);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not be moved outside its array
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

/// Lanes from `count` on become `filler`.
HWY_INLINE Vector keep_first(Vector values, ptrdiff_t count, float filler) {
  return count >= kLanes ? values : hn::IfThenElse(hn::FirstN(kTag, count), values, all(filler));
}

/// Reads no more than `count` floats. The other lanes are zero.
HWY_INLINE Vector load_first(const float* from, ptrdiff_t count) {
  return HWY_LIKELY(count >= kLanes) ? load(from) : hn::LoadN(kTag, from, count);
}

/// Calls visit(offset, read) for each vector of a row, where `read` loads nothing past the row.
template <class Visit>
HWY_INLINE void along_row(int size, const Visit& visit) {
  int at = 0;
  for (; at + kLanes <= size; at += kLanes)
    visit(at, [](const float* from) HWY_ATTR { return load(from); });
  if (at < size) visit(at, [=](const float* from) HWY_ATTR { return load_first(from, size - at); });
}

HWY_INLINE void store_first(Vector values, ptrdiff_t count, float* to) {
  if (HWY_LIKELY(count >= kLanes)) {
    store(values, to);
    return;
  }
  if constexpr (HWY_TARGET == HWY_AVX3) {
    hn::StoreN(values, kTag, to, count);
    return;
  }
  // AVX2's masked stores are microcoded on AMD's cores, and slower than these few moves.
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

HWY_INLINE void transpose_block(Four (&rows)[4]) {
  const Four a = hn::InterleaveLower(kFourTag, rows[0], rows[2]);
  const Four b = hn::InterleaveUpper(kFourTag, rows[0], rows[2]);
  const Four c = hn::InterleaveLower(kFourTag, rows[1], rows[3]);
  const Four d = hn::InterleaveUpper(kFourTag, rows[1], rows[3]);
  rows[0] = hn::InterleaveLower(kFourTag, a, c);
  rows[1] = hn::InterleaveUpper(kFourTag, a, c);
  rows[2] = hn::InterleaveLower(kFourTag, b, d);
  rows[3] = hn::InterleaveUpper(kFourTag, b, d);
}

/// Combines a vector's halves until four lanes are left.
template <class V, class Combine>
HWY_INLINE Four fold_to_four(V values, const Combine& combine) {
  if constexpr (hn::MaxLanes(hn::DFromV<V>()) == 4) {
    return values;
  } else {
    const hn::Half<hn::DFromV<V>> half;
    return fold_to_four(combine(hn::LowerHalf(half, values), hn::UpperHalf(half, values)), combine);
  }
}

/// Reduces each of four vectors to one number, in under half the time of four separate reductions.
template <class Combine>
HWY_INLINE Four reduce_each(const Vector (&vectors)[4], const Combine& combine) {
  Four block[4];
  HWY_UNROLL(4)
  for (int i = 0; i < 4; ++i) block[i] = fold_to_four(vectors[i], combine);
  transpose_block(block);
  return combine(combine(block[0], block[1]), combine(block[2], block[3]));
}

constexpr auto kAdd = [](auto a, auto b) HWY_ATTR { return a + b; };
constexpr auto kMax = [](auto a, auto b) HWY_ATTR { return hn::Max(a, b); };

HWY_INLINE Four sum_each(const Vector (&vectors)[4]) { return reduce_each(vectors, kAdd); }

/// Lane i becomes the sum of the lanes of vectors[i]. The order of a sum's terms is the same for
/// any kCount.
template <int kCount>
HWY_INLINE Vector sum_into_lanes(const Vector* vectors) {
  Vector sums[kCount];
  HWY_UNROLL(16)
  for (int i = 0; i < kCount; ++i) sums[i] = vectors[i];
  HWY_UNROLL(4)
  for (int step = 1; step < kLanes; step *= 2) {
    HWY_UNROLL(8)
    for (int i = 0; i < kCount; i += 2 * step) {
      const Vector lower = sums[i], upper = sums[i + step < kCount ? i + step : i];
      sums[i] = hn::ConcatEven(kTag, upper, lower) + hn::ConcatOdd(kTag, upper, lower);
    }
  }
  return sums[0];
}

/// Calls work(first, a constant count) over `count` things: kMost at a time, then ever fewer.
template <int kMost, class Work>
HWY_INLINE void in_groups(int count, const Work& work, int first = 0) {
  for (; first + kMost <= count; first += kMost) work(first, std::integral_constant<int, kMost>());
  if constexpr (kMost > 1) in_groups<(kMost > 4 ? 4 : kMost / 2)>(count, work, first);
}

/// Returns a vector whose lanes add up to the sum of squares. It does not read past the values.
HWY_INLINE Vector squares_of(const float* values, ptrdiff_t count) {
  Vector sum = all(0);
  for (; count >= kLanes; count -= kLanes, values += kLanes)
    sum = hn::MulAdd(load(values), load(values), sum);
  if (count == 0) return sum;
  const Vector rest = load_first(values, count);
  return hn::MulAdd(rest, rest, sum);
}

/// e^x to a few units in the last place, for x from -80 to 80. NaN stays NaN.
HWY_INLINE Vector exponential(Vector x) {
  // Adding 1.5 × 2^23 rounds to a whole number, and leaves it in the low bits; 127 more makes it an
  // exponent.
  const Vector rounder = all(0x1.8p23F + 127);
  const Vector shifted = hn::MulAdd(x, all(std::numbers::log2e_v<float>), rounder);
  const Vector rest = hn::NegMulAdd(shifted - rounder, all(std::numbers::ln2_v<float>), x);
  // Estrin's scheme has a shorter chain of dependent steps than Horner's.
  const Vector square = rest * rest;
  const Vector high =
      hn::MulAdd(square, all(1.0F / 720), hn::MulAdd(rest, all(1.0F / 120), all(1.0F / 24)));
  const Vector middle = hn::MulAdd(square, high, hn::MulAdd(rest, all(1.0F / 6), all(0.5F)));
  const Vector series = hn::MulAdd(square, middle, rest + all(1));
  return series * hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(kIntegers, shifted)));
}

// The limit comes first in Min and Max, because x86 then lets a NaN through.
HWY_INLINE Vector clamped_exp(Vector x) { return exponential(hn::Max(all(-80), x)); }

/// A ratio of polynomials, fitted for the least relative error. That is under 10^-6.
HWY_INLINE Vector hyperbolic_tangent(Vector x) {
  x = hn::Max(all(-7.5F), hn::Min(all(7.5F), x));
  const Vector square = x * x;
  Vector above = all(1.19935727e-5F), below = all(2.64295523e-7F);
  HWY_UNROLL(3)
  for (const float coefficient : {0.0030021596F, 0.129729291F, 1.0F})
    above = hn::MulAdd(above, square, all(coefficient));
  HWY_UNROLL(4)
  for (const float coefficient : {0.00024596337F, 0.0240236751F, 0.463062152F, 1.0F})
    below = hn::MulAdd(below, square, all(coefficient));
  return x * above / below;
}

/// relu with a slope of 0, leaky_relu with more, and nothing at all with 1.
HWY_INLINE Vector rectify(Vector x, Vector slope) { return hn::Max(x * slope, x); }
