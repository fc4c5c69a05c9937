#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace muzero {

/// A reward that the first `steps` moves of an episode earn whatever the agent does, or with 0
/// steps all its moves. Learning leaves it out, since it would drown the differences between moves.
///
/// An episode that terminates early also forfeits the offsets still to come. That makes this
/// potential-based shaping (Ng et al., 1999), which never changes which policy is best.
struct RewardOffset {
  double reward = 0;
  int64_t steps = 0;
  double discount = 1;

  /// A move's reward with the offset taken out. `move` counts from 0.
  float net(float gross, int64_t move, bool terminated) const {
    return static_cast<float>(gross - (terminated ? value_from(move) : sum_over(move, move + 1)));
  }

  /// The total that `net` takes out of an episode of that many moves.
  double taken_from(int64_t moves, bool terminated) const {
    return terminated ? sum_over(0, moves - 1) + value_from(moves - 1) : sum_over(0, moves);
  }

  /// The discounted sum of the offsets of that move and all later ones.
  double value_from(int64_t move) const {
    if (reward == 0) return 0;
    if (steps == 0) return reward / (1 - discount);
    const auto left = static_cast<double>(std::max<int64_t>(steps - move, 0));
    return reward * (discount < 1 ? (1 - std::pow(discount, left)) / (1 - discount) : left);
  }

 private:
  double sum_over(int64_t first, int64_t end) const {
    if (steps > 0) end = std::clamp(steps, first, end);
    return reward * static_cast<double>(end - first);
  }
};

}  // namespace muzero
