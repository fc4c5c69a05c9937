#pragma once

#include "config/settings.h"
#include "env/probe.h"

namespace muzero {

/// Returns the settings that it is given, with the user's own choices applied on top.
using UserChoices = std::function<Settings(Settings)>;

struct InferredSettings {
  Settings settings;
  /// Unless 0, the time limit cut random play short after this many moves.
  int moves_before_timeout = 0;
};

/// A network and settings for an environment, from its spaces and a little random play. The user's
/// choices stand, and the rest is fitted to them. docs/tuning.md explains the recipe.
InferredSettings infer_settings(const EnvironmentSource& source, const UserChoices& with_choices,
                                const ProbeLimits& limits);

}  // namespace muzero
