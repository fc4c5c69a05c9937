#pragma once

// What a recipe's logged episodes change in its run.

#include "run/recipe.h"

namespace muzero {

/// For a run that is given logged episodes and no environment. It remembers where they were played,
/// so that it can be evaluated there later.
Settings with_offline_defaults(Settings base, const Recipe& recipe);

/// Opens an environment that a stored run or a log names, unless an offline run can do without it.
EnvironmentSource open_for_training(const Recipe& recipe, const Settings& settings,
                                    bool user_named_it);

/// Reads the recipe's logged episodes for the replay. It enlarges one that could not hold them,
/// unless the user chose its size.
std::vector<Episode> read_logged_episodes(const Recipe& recipe, const Spaces& spaces,
                                          Settings& settings);

}  // namespace muzero
