#pragma once

#include "config/settings.h"
#include "env/probe.h"

namespace muzero {

/// Returns the settings that it is given, with the user's own choices applied on top.
using UserChoices = std::function<Settings(Settings)>;

/// A network and settings for an environment, from its spaces and a little random play. The user's
/// choices stand, and the rest is fitted to them. docs/tuning.md explains the recipe.
Settings infer_settings(const EnvironmentSource& source, const UserChoices& with_choices,
                        const ProbeLimits& limits);

}  // namespace muzero
