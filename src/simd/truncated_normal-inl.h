// One attempt at a truncated normal, for many draws. kernels.cc includes this once for each target.
//
// It is rejection sampling, so it needs no inverse of Φ and stays exact in any tail. The proposal
// falls away exponentially from the allowed point nearest the mean, on one arm or two, at close to
// the rate that Robert (1995) found best. Each arm is cut off a little past its bound, which spares
// two exponentials, and what falls outside is rejected. Over half of all attempts are accepted.

constexpr hn::ScalableTag<double> kDoubles;
constexpr hn::RebindToUnsigned<decltype(kDoubles)> kWords;
constexpr int kDoubleLanes = static_cast<int>(hn::MaxLanes(kDoubles));
using Doubles = hn::Vec<decltype(kDoubles)>;

HWY_INLINE Doubles all_doubles(double number) { return hn::Set(kDoubles, number); }
HWY_INLINE Doubles load_doubles(const double* from) { return hn::LoadU(kDoubles, from); }

/// The coefficients start with that of the highest power.
template <size_t kCount>
HWY_INLINE Doubles polynomial(Doubles x, const std::array<double, kCount>& coefficients) {
  Doubles sum = all_doubles(coefficients[0]);
  HWY_UNROLL(12)
  for (size_t i = 1; i < kCount; ++i) sum = hn::MulAdd(sum, x, all_doubles(coefficients[i]));
  return sum;
}

/// SplitMix64's output for the keys' state number `index`, strictly between 0 and 1.
HWY_INLINE Doubles uniform_from(const uint64_t* keys, uint64_t index) {
  auto z = hn::LoadU(kWords, keys) + hn::Set(kWords, index * 0x9e3779b97f4a7c15);
  z = hn::Xor(z, hn::ShiftRight<30>(z)) * hn::Set(kWords, 0xbf58476d1ce4e5b9);
  z = hn::Xor(z, hn::ShiftRight<27>(z)) * hn::Set(kWords, 0x94d049bb133111eb);
  const auto from_one_to_two = hn::Or(hn::ShiftRight<12>(hn::Xor(z, hn::ShiftRight<31>(z))),
                                      hn::Set(kWords, 0x3ff0000000000000));
  return hn::BitCast(kDoubles, from_one_to_two) - all_doubles(1 - 0x1p-53);
}

/// At least 1 − e^−x, and at most 13% more. A Taylor series cut after an odd power lies above.
HWY_INLINE Doubles mass_up_to(Doubles x) {
  x = hn::Min(x, all_doubles(3));
  const Doubles series = polynomial(x, std::array{1.0 / 120, -1.0 / 24, 1.0 / 6, -0.5, 1.0});
  return hn::Min(x * series, all_doubles(1));
}

/// −log(1 − p), for p from 0 to below 1. It keeps its precision for the smallest p.
HWY_INLINE Doubles exponential_quantile(Doubles p) {
  // 1 − p is 2^power times a number from √½ to √2, whose logarithm is 2 atanh(ratio).
  constexpr uint64_t kOne = 0x3ff0000000000000, kRootOfHalf = 0x3fe6a09e667f3bcd;
  const auto biased = hn::ShiftRight<52>(hn::BitCast(kWords, all_doubles(1) - p) +
                                         hn::Set(kWords, kOne - kRootOfHalf));
  const Doubles power =
      hn::BitCast(kDoubles, hn::Or(biased, hn::BitCast(kWords, all_doubles(0x1p52)))) -
      all_doubles(0x1p52 + 1023);
  const Doubles two_to_power = hn::BitCast(kDoubles, hn::ShiftLeft<52>(biased));
  const Doubles ratio =
      ((all_doubles(1) - two_to_power) - p) / ((all_doubles(1) - p) + two_to_power);
  const Doubles series = polynomial(ratio * ratio, std::array{2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9,
                                                              2.0 / 7, 2.0 / 5, 2.0 / 3, 2.0});
  return hn::NegMulSub(ratio, series, power * all_doubles(std::numbers::ln2));
}

/// e^x for x at most 0, to a part in 10^11.
HWY_INLINE Doubles probability_from_log(Doubles x) {
  const Doubles rounder = all_doubles(0x1.8p52 + 1023);
  x = hn::Max(x, all_doubles(-700));
  const Doubles shifted = hn::MulAdd(x, all_doubles(std::numbers::log2e), rounder);
  const Doubles rest = hn::NegMulAdd(shifted - rounder, all_doubles(std::numbers::ln2), x);
  const Doubles series =
      polynomial(rest, std::array{1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120,
                                  1.0 / 24, 1.0 / 6, 0.5, 1.0, 1.0});
  return series * hn::BitCast(kDoubles, hn::ShiftLeft<52>(hn::BitCast(kWords, shifted)));
}

bool are_valid_normals(const TruncatedNormalBlock& block, int count) {
  const Doubles infinity = all_doubles(INFINITY);
  for (int i = 0; i < count; i += kDoubleLanes) {
    const Doubles scale = load_doubles(block.scale + i);
    const Doubles width = load_doubles(block.high + i) - load_doubles(block.low + i);
    const auto valid =
        hn::And(hn::And(hn::Abs(load_doubles(block.mean + i)) < infinity, width >= all_doubles(0)),
                hn::And(scale > all_doubles(0), scale < infinity));
    if (!hn::AllFalse(kDoubles, hn::AndNot(valid, hn::FirstN(kDoubles, count - i)))) return false;
  }
  return true;
}

// Each stage is a long chain of dependent steps. As loops of their own, several chains overlap.
void try_truncated_normal(const TruncatedNormalBlock& given, int count, uint64_t attempt,
                          double* draws) {
  const TruncatedNormalBlock block = given;
  using Column = std::array<double, TruncatedNormalBlock::kSize>;
  Column quantiles, reaches, bounds, excesses, headrooms, log_chances;
  for (int i = 0; i < count; i += kDoubleLanes) {
    const Doubles mean = load_doubles(block.mean + i);
    const Doubles low = load_doubles(block.low + i), high = load_doubles(block.high + i);
    // Lengths are measured from here, so that a thin interval far from the mean loses no digits.
    const Doubles peak = hn::Min(hn::Max(mean, low), high);
    const Doubles inverse =
        all_doubles(1) / hn::Max(load_doubles(block.scale + i), all_doubles(1e-308));
    const Doubles gap = hn::Min(hn::Abs(peak - mean) * inverse, all_doubles(1e150));
    const Doubles excess =
        hn::ZeroIfNegative(hn::NegMulAdd(gap, all_doubles(0.25), all_doubles(1)));
    const Doubles rate = gap + excess;
    const Doubles above = (high - peak) * inverse, below = (peak - low) * inverse;
    const Doubles upper_mass = mass_up_to(rate * above);
    const Doubles place =
        uniform_from(block.keys + i, 2 * attempt + 1) * (upper_mass + mass_up_to(rate * below));
    const auto upwards = place < upper_mass;
    const Doubles on_arm = place - hn::IfThenZeroElse(upwards, upper_mass);
    const Doubles reach = all_doubles(1) / rate;
    // The density over the proposal's is greatest at `excess`, or as near as the bounds allow.
    const Doubles headroom = hn::ZeroIfNegative(excess - hn::Max(above, below));
    hn::StoreU(hn::Min(on_arm, all_doubles(1 - 0x1p-53)), kDoubles, &quantiles[i]);
    hn::StoreU(hn::IfThenElse(upwards, reach, hn::Neg(reach)), kDoubles, &reaches[i]);
    hn::StoreU(hn::IfThenElse(upwards, above, below), kDoubles, &bounds[i]);
    hn::StoreU(excess, kDoubles, &excesses[i]);
    hn::StoreU(headroom * headroom, kDoubles, &headrooms[i]);
  }
  for (int i = 0; i < count; i += kDoubleLanes) {
    const Doubles step =
        exponential_quantile(load_doubles(&quantiles[i])) * load_doubles(&reaches[i]);
    const Doubles distance = hn::Abs(step);
    const Doubles miss = distance - load_doubles(&excesses[i]);
    hn::StoreU(all_doubles(0.5) * hn::NegMulAdd(miss, miss, load_doubles(&headrooms[i])), kDoubles,
               &log_chances[i]);
    const Doubles low = load_doubles(block.low + i), high = load_doubles(block.high + i);
    const Doubles peak = hn::Min(hn::Max(load_doubles(block.mean + i), low), high);
    const Doubles draw =
        hn::Min(hn::Max(hn::MulAdd(step, load_doubles(block.scale + i), peak), low), high);
    hn::StoreU(hn::IfThenElse(distance > load_doubles(&bounds[i]), hn::NaN(kDoubles), draw),
               kDoubles, draws + i);
  }
  for (int i = 0; i < count; i += kDoubleLanes) {
    const auto accepted = uniform_from(block.keys + i, 2 * attempt + 2) <=
                          probability_from_log(load_doubles(&log_chances[i]));
    hn::StoreU(hn::IfThenElse(accepted, load_doubles(draws + i), hn::NaN(kDoubles)), kDoubles,
               draws + i);
  }
}
