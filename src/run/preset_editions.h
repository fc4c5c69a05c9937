#pragma once

// A preset may have changed since a release. These keep that release's runs, weights and programs
// working.

#include "run/recipe.h"

namespace muzero {

/// A program may change a preset in a way that fits only the network which the preset used to have.
/// It then gets that network.
void keep_first_edition_if_needed(const Recipe& recipe, const Spaces& spaces, const Notify& explain,
                                  Settings& settings);

/// Keeps the network that the starting weights were trained with, if only a release changed it.
void inherit_network(const Recipe& recipe, Settings& settings);

/// The settings with which a recipe that has a network continues the run in `recipe.continues`. A
/// preset or a default that has changed since the run began keeps the value that it had then.
Settings settings_to_resume(const Recipe& recipe);

}  // namespace muzero
