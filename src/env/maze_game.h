#pragma once

#include "core/files.h"
#include "env/registry.h"

namespace muzero {

/// What the module that reads `.zanj` files exports.
struct MazeFilesModule {
  maze::Dataset (*read)(const Path&);
};

/// Fresh mazes, or those of env.dataset. Reaching the goal pays 1, and nothing else pays.
EnvironmentSource maze_source(const EnvSettings& settings);
EnvironmentSource maze_source(const std::shared_ptr<const maze::Dataset>& dataset);

}  // namespace muzero
