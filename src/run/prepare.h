#pragma once

#include "run/recipe.h"

namespace muzero {

/// Opens the environment and resolves the settings. If the recipe has no network, one is inferred,
/// and `explain` is told what was chosen.
std::pair<Settings, EnvironmentSource> prepare(const Recipe& recipe, const Notify& explain);

}  // namespace muzero
