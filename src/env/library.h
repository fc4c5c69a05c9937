#pragma once

#include "env/environment.h"

namespace muzero {

/// The game that a shared library exports, in any released version of the interface.
EnvironmentSource library_source(const std::string& path);

}  // namespace muzero
