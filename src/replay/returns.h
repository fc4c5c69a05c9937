#pragma once

#include <span>

namespace muzero {

/// What a position is worth to the player who moves there.
struct PlayerValue {
  int player = 0;
  float value = 0;

  /// A game of two players is zero-sum.
  float for_player(int other) const { return other == player ? value : -value; }
};

/// One player's return: its discounted rewards over some moves, plus the discounted value of the
/// position after them. `rewards` has a row for each move, with an entry for each of `players`.
inline float discounted_return(std::span<const float> rewards, int players, int player,
                               float discount, PlayerValue after) {
  float sum = 0;
  float weight = 1;
  for (size_t at = player; at < rewards.size(); at += players, weight *= discount)
    sum += weight * rewards[at];
  return sum + weight * after.for_player(player);
}

}  // namespace muzero
