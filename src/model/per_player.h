#pragma once

#include <array>

#include "muzero/game.h"

namespace muzero {

/// A number for each player, starting with the one who moves and going on in the order of the
/// seats.
using PerPlayer = std::array<float, kMostPlayers>;

/// A move's rewards and discount, and by how many seats it moves the turn on.
struct PlayerTransition {
  PerPlayer rewards = {};
  float discount = 0;
  int turn = 0;

  /// Computes each player's return before the move from the returns after it. Each list starts with
  /// the player who is to move in that state.
  PerPlayer returns_before(const PerPlayer& after, int players) const {
    PerPlayer before{};
    for (int seat = 0; seat < players; ++seat)
      before[seat] = rewards[seat] + discount * after[(seat + players - turn) % players];
    return before;
  }
};

}  // namespace muzero
