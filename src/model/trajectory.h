#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/per_player.h"

namespace muzero {

/// What the built-in heads' losses are multiplied by. config/fields.cc documents them.
struct LossWeights {
  double value = 0.25;
  double reward = 1;
  double consistency = 2;
};

/// What the replay knows of one state of an unrolled row. An afterstate repeats the state before
/// it, since its move is still under way.
struct UnrolledState {
  /// The weight of the losses at this state, and of those on the transition into it.
  float weight = 0;
  bool is_afterstate = false;
  /// A move was made here. If not, the state lies at or past the end of the episode.
  bool played = false;
  /// The episode has truly ended by now, and was not merely cut short.
  bool terminal = false;
  /// Its observation is stored.
  bool observed = false;
  /// The moves from here to the episode's true end, if it has one.
  std::optional<int> moves_left;

  // The rest is about the move made here, and is zero or empty if there was none.
  /// Its search is older than that of the row's first state, so it gives no value or policy target.
  bool stale = false;
  int player = 0;
  PerPlayer rewards = {};  // starting with that player
  int outcome = 0;         // the move's chance outcome
  bool has_values = false;
  /// The n-step values, in the same order; at an afterstate, those of the action.
  PerPlayer values = {};
  /// The search's policy: over `samples` if actions were sampled, and otherwise over all actions.
  std::span<const float> policy, samples;
};

/// The stretch of an episode that one row of a batch unrolls.
struct Trajectory {
  /// Transition i leads from states[i] to states[i + 1].
  std::vector<UnrolledState> states;
  LossWeights loss_weights;
  /// Null, or the symmetry that the row is seen under. It is not yet applied to the policies.
  const Symmetry* symmetry = nullptr;
};

}  // namespace muzero
