#pragma once

#include "autoconfig/random_play.h"

namespace muzero {

/// Whether to search the real rules or a learned model.
struct RulesChoice {
  bool real_rules = false;
  /// A clause that can follow "because". It is empty where there was nothing to choose.
  std::string reason = {};
};

/// What bears on that choice, apart from the environment itself.
struct RulesCircumstances {
  /// The user's own settings or modules are for a learned model.
  bool wants_model;
  /// The user has limited the environment's steps.
  bool steps_are_limited;
  /// Earlier observations predict what the latest does not.
  bool needs_history;
};

/// Whether steps of the game's copies draw at random. It is false if there are no copies.
bool has_stochastic_steps(const EnvironmentSource& source);

RulesChoice choose_rules(const EnvironmentSource& source, const RandomPlay& play,
                         const RulesCircumstances& circumstances, const ProbeLimits& limits);

}  // namespace muzero
