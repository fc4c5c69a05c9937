#include "env/maze_game.h"
#include "maze_files/zanj.h"

/// The engine calls this to read env.dataset, so that it need not link libzip and simdjson itself.
extern "C" const void* muzero_module() {
  static const muzero::MazeFilesModule module{muzero::maze::read};
  return &module;
}
