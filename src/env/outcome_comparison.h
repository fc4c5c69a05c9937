#pragma once

#include "env/chance.h"

namespace muzero {

struct ProbedAction {
  int number;
  std::vector<float> vector;
  const Spaces& spaces;
};

/// Samples an action in reseeded clones of two games, and returns whether some result is
/// significantly more frequent in one than in the other.
bool distributions_differ(const Game& one, const Game& other, const ProbedAction& action,
                          OutcomeHasher& hasher);

}  // namespace muzero
