#pragma once

#include "config/settings.h"
#include "env/probe.h"

namespace muzero {

struct InferredSettings {
  Settings settings;
  /// The share of moves that may come to pay the largest reward.
  double reward_frequency;
  /// Unless 0, the time limit cut random play short after this many moves.
  int cut_after = 0;

  /// The discount is the user's to change, and the value's support follows it.
  void fit_value_support();
};

/// A network and settings for an environment, from its spaces and a little random play.
/// `models_chance` says that the user has asked for chance nodes.
InferredSettings infer_settings(const EnvironmentSource& source, bool models_chance,
                                const ProbeLimits& limits);

}  // namespace muzero
