#pragma once

#include "env/registry.h"

namespace muzero {

/// Fresh mazes, or those of env.dataset. Reaching the goal pays 1, and nothing else pays.
EnvironmentSource maze_source(const EnvSettings& settings);
EnvironmentSource maze_source(const std::shared_ptr<const maze::Dataset>& dataset);

}  // namespace muzero
