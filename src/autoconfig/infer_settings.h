#pragma once

#include "config/settings.h"
#include "env/probe.h"

namespace muzero {

struct InferredSettings {
  Settings settings;
  /// An estimate of the share of moves that will earn the largest reward once the agent plays well.
  double reward_frequency;
  /// Unless 0, the time limit cut random play short after this many moves.
  int moves_before_timeout = 0;

  /// Sets network.value_limit from the discount, which the user may have changed.
  void fit_value_support();
};

/// A network and settings for an environment, from its spaces and a little random play.
/// `models_chance` says that the user has asked for chance nodes.
InferredSettings infer_settings(const EnvironmentSource& source, bool models_chance,
                                const ProbeLimits& limits);

}  // namespace muzero
