#pragma once

#include "env/chance.h"

namespace muzero {

struct ProbedAction {
  int number;
  std::vector<float> vector;
  const Spaces& spaces;
};

/// Whether some result of an action is far likelier in clones of one game than in those of the
/// other.
bool distributions_differ(const Game& one, const Game& other, const ProbedAction& action,
                          OutcomeHasher& keys);

}  // namespace muzero
