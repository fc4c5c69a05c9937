#pragma once

#include "core/files.h"
#include "env/registry.h"

namespace muzero {

/// What the module that reads `.zanj` files exports.
struct MazeFilesModule {
  maze::Dataset (*read)(const Path&);
  maze::Dataset (*parse)(const std::string& bytes);
};

/// The maze environment on these mazes. The reward is 1 for reaching the goal, and otherwise 0.
EnvironmentSource maze_source(const std::shared_ptr<const maze::Dataset>& dataset);

}  // namespace muzero
