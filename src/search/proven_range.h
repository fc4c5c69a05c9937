#pragma once

#include <algorithm>
#include <cmath>

namespace muzero {

/// Proven bounds on a return under best play in the real game, as in score-bounded MCTS (Cazenave
/// and Saffidine, 2010). It needs no knowledge of what a win is worth.
struct ProvenRange {
  double least = -INFINITY, greatest = INFINITY;

  static ProvenRange exactly(double value) { return {value, value}; }
  bool operator==(const ProvenRange&) const = default;

  bool is_exact() const { return least == greatest; }
  double clamp(double estimate) const { return std::clamp(estimate, least, greatest); }

  /// The range before a move that led here. A negative discount passes the turn to an opponent.
  ProvenRange before(double reward, double discount) const {
    if (discount == 0) return exactly(reward);
    const double one = reward + discount * least, other = reward + discount * greatest;
    return {std::min(one, other), std::max(one, other)};
  }
  /// The range for a player who may choose between this and another.
  ProvenRange or_else(const ProvenRange& other) const {
    return {std::max(least, other.least), std::max(greatest, other.greatest)};
  }
};

}  // namespace muzero
