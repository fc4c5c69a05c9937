#pragma once

#include "search/tree.h"

namespace muzero {

/// Turns rows of logits into priors: their softmax over the legal actions, and kMasked elsewhere.
/// Each stage runs over all the rows, so that their long chains of dependent steps overlap.
class Priors {
 public:
  Priors(int actions, int rows)
      : actions_(actions),
        padded_(padded_to_lanes(actions)),
        values_(rows * padded_),
        is_valid_(rows) {}

  /// `legal` may be empty.
  void compute(size_t rows, const float* logits, std::span<const uint8_t> legal) {
    // With the size a constant, the common case of one group compiles to no inner loops.
    if (padded_ == lanes::kCount) {
      compute(rows, logits, legal, lanes::kCount);
    } else {
      compute(rows, logits, legal, padded_);
    }
  }

  /// Padded to whole groups.
  float* row(size_t row) { return &values_[row * padded_]; }
  /// False if a logit is NaN or +infinity, or no action is legal.
  bool is_valid(size_t row) const { return is_valid_[row] != 0; }

 private:
  HWY_INLINE void compute(size_t rows, const float* logits, std::span<const uint8_t> legal,
                          size_t padded) {
    float* values = values_.data();
    for (size_t row = 0; row < rows; ++row) {
      const uint8_t* mask = legal.empty() ? nullptr : &legal[row * actions_];
      is_valid_[row] =
          subtract_greatest(logits + row * actions_, mask, padded, values + row * padded);
    }
    for (size_t i = 0; i < rows * padded; i += lanes::kCount) {
      const lanes::Floats group = lanes::load(values + i);
      const auto is_open = group > lanes::all(-INFINITY);
      lanes::store(lanes::hn::IfThenElseZero(is_open, lanes::exp_nonpositive(group)), values + i);
    }
    for (size_t row = 0; row < rows; ++row) normalize(values + row * padded, padded);
  }

  /// A masked action gets −infinity. Returns whether the row is valid.
  HWY_INLINE bool subtract_greatest(const float* logits, const uint8_t* legal, size_t padded,
                                    float* out) const {
    namespace hn = lanes::hn;
    using lanes::all;
    lanes::Floats greatest = all(kMasked);
    auto all_finite = greatest < all(INFINITY);
    for (size_t i = 0; i < padded; i += lanes::kCount) {
      lanes::Floats group = HWY_LIKELY(i + lanes::kCount <= actions_)
                                ? lanes::load(logits + i)
                                : hn::LoadNOr(all(kMasked), lanes::kTag, logits + i, actions_ - i);
      if (legal != nullptr) {
        const hn::Rebind<uint8_t, decltype(lanes::kTag)> bytes;
        const hn::RebindToSigned<decltype(lanes::kTag)> integers;
        const auto allowed =
            hn::PromoteTo(integers, hn::LoadN(bytes, legal + i, actions_ - i)) > hn::Zero(integers);
        // However unlikely, a legal action stays open.
        group = hn::IfThenElse(group < all(kMasked / 2), all(kMasked / 2), group);
        group = hn::IfThenElse(hn::RebindMask(lanes::kTag, allowed), group, all(kMasked));
      }
      all_finite = hn::And(all_finite, group < all(INFINITY));
      greatest = hn::Max(greatest, group);
      lanes::store(group, out + i);
    }
    greatest = hn::MaxOfLanes(lanes::kTag, greatest);
    for (size_t i = 0; i < padded; i += lanes::kCount) {
      const lanes::Floats group = lanes::load(out + i);
      lanes::store(hn::IfThenElse(group > all(kMasked), group - greatest, all(-INFINITY)), out + i);
    }
    return hn::AllTrue(lanes::kTag, all_finite) && hn::GetLane(greatest) > kMasked;
  }

  static HWY_INLINE void normalize(float* weights, size_t padded) {
    using lanes::all;
    lanes::Floats total = all(0);
    for (size_t i = 0; i < padded; i += lanes::kCount) total = total + lanes::load(weights + i);
    const lanes::Floats scale = all(1) / lanes::hn::SumOfLanes(lanes::kTag, total);
    for (size_t i = 0; i < padded; i += lanes::kCount) {
      const lanes::Floats weight = lanes::load(weights + i);
      lanes::store(lanes::hn::IfThenElse(weight > all(0), weight * scale, all(kMasked)),
                   weights + i);
    }
  }

  size_t actions_, padded_;
  std::vector<float> values_;
  std::vector<int> is_valid_;
};

}  // namespace muzero
