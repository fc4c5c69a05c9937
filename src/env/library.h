#pragma once

#include "env/environment.h"

namespace muzero {

/// Loads the game that a shared library exports, in any released version of the interface.
EnvironmentSource library_source(const std::string& path);

}  // namespace muzero
