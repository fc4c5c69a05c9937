// One attempt at a truncated normal, for many draws. kernels.cc includes this once for each target.
//
// It is rejection sampling, so it needs no inverse of Φ and stays exact in any tail. The proposal
// falls away exponentially from the allowed point nearest the mean, on one arm or two, at the rate
// that Robert (1995) found best, and is cut off at the bounds. Over 60% of attempts are accepted.

constexpr hn::ScalableTag<double> kDoubles;
using Doubles = hn::Vec<decltype(kDoubles)>;

/// SplitMix64's output for the keys' state number `index`, strictly between 0 and 1.
HWY_INLINE Doubles uniform_from(const uint64_t* keys, uint64_t index) {
  const hn::RebindToUnsigned<decltype(kDoubles)> tag;
  auto z = hn::LoadU(tag, keys) + hn::Set(tag, index * 0x9e3779b97f4a7c15);
  z = hn::Xor(z, hn::ShiftRight<30>(z)) * hn::Set(tag, 0xbf58476d1ce4e5b9);
  z = hn::Xor(z, hn::ShiftRight<27>(z)) * hn::Set(tag, 0x94d049bb133111eb);
  const auto from_one_to_two = hn::Or(hn::ShiftRight<12>(hn::Xor(z, hn::ShiftRight<31>(z))),
                                      hn::Set(tag, 0x3ff0000000000000));
  return hn::BitCast(kDoubles, from_one_to_two) - hn::Set(kDoubles, 1 - 0x1p-53);
}

void try_truncated_normal(TruncatedNormalBlock& block, int count, uint64_t attempt) {
  const auto constant = [](double number) HWY_ATTR { return hn::Set(kDoubles, number); };
  for (int i = 0; i < count; i += static_cast<int>(hn::MaxLanes(kDoubles))) {
    const Doubles mean = hn::LoadU(kDoubles, &block.mean[i]);
    const Doubles scale = hn::LoadU(kDoubles, &block.scale[i]);
    const Doubles low = hn::LoadU(kDoubles, &block.low[i]);
    const Doubles high = hn::LoadU(kDoubles, &block.high[i]);
    // Lengths are measured from here, so that a thin interval far from the mean loses no digits.
    const Doubles peak = hn::Min(hn::Max(mean, low), high);
    const Doubles inverse = constant(1) / hn::Max(scale, constant(1e-308));
    const Doubles gap = hn::Min(hn::Abs(peak - mean) * inverse, constant(1e150));
    const Doubles rate = constant(0.5) * (gap + hn::Sqrt(hn::MulAdd(gap, gap, constant(4))));
    const Doubles reach = constant(1) / rate;
    const Doubles above = hn::Min((high - peak) * inverse, constant(700) * reach);
    const Doubles below = hn::Min((peak - low) * inverse, constant(700) * reach);
    const Doubles upper_mass = hn::Neg(hn::Expm1(kDoubles, hn::Neg(rate * above)));
    const Doubles lower_mass = hn::Neg(hn::Expm1(kDoubles, hn::Neg(rate * below)));
    const Doubles place = uniform_from(&block.keys[i], 2 * attempt + 1) * (upper_mass + lower_mass);
    const auto upwards = place < upper_mass;
    const Doubles on_arm =
        hn::Min(hn::IfThenElse(upwards, place, place - upper_mass), constant(1 - 0x1p-53));
    const Doubles distance = hn::Neg(hn::Log1p(kDoubles, hn::Neg(on_arm))) * reach;
    // The density over the proposal's is greatest at `reach`, or as near to it as the bounds allow.
    const Doubles best = reach - hn::Min(hn::Max(above, below), reach);
    const Doubles miss = distance - reach;
    const auto accepted = uniform_from(&block.keys[i], 2 * attempt + 2) <=
                          hn::Exp(kDoubles, constant(0.5) * hn::NegMulAdd(miss, miss, best * best));
    const Doubles draw =
        hn::MulAdd(hn::IfThenElse(upwards, distance, hn::Neg(distance)), scale, peak);
    hn::StoreU(hn::IfThenElse(accepted, hn::Min(hn::Max(draw, low), high), hn::NaN(kDoubles)),
               kDoubles, &block.draws[i]);
  }
}
