#pragma once

#include <bit>
#include <vector>

namespace muzero {

/// Draws slots in proportion to their weights. Sums are recomputed, never adjusted, so they do
/// not drift, and depend on the present weights alone.
class SumTree {
 public:
  explicit SumTree(size_t slots) : leaves_(std::bit_ceil(slots)), sums_(2 * leaves_) {}

  double total() const { return sums_[1]; }
  double weight(size_t slot) const { return sums_[leaves_ + slot]; }

  void set(size_t slot, double weight) {
    sums_[leaves_ + slot] = weight;
    for (size_t at = (leaves_ + slot) / 2; at > 0; at /= 2)
      sums_[at] = sums_[2 * at] + sums_[2 * at + 1];
  }

  /// Finds the slot at `share` of the total weight, from 0 to 1. Rounding never leads to a slot
  /// without weight.
  size_t find(double share) const {
    double rest = share * total();
    size_t at = 1;
    while (at < leaves_) {
      at *= 2;
      const bool right = rest >= sums_[at] && sums_[at + 1] > 0;
      rest -= right ? sums_[at] : 0;
      at += right ? 1 : 0;
    }
    return at - leaves_;
  }

 private:
  size_t leaves_;
  std::vector<double> sums_;
};

}  // namespace muzero
