#pragma once

#include "config/settings.h"
#include "model/user_modules.h"

namespace muzero {

/// Puts the user's modules into a new run's network. The other layers stay where they fit the
/// modules, and are designed again where they do not. Returns whether any were. `inferred`
/// says that muzero designed the layers, and not a preset or the user.
bool fit_modules(UserModules& modules, const Spaces& spaces, bool inferred, Settings& settings);

}  // namespace muzero
