#include "env/maze_game.h"
#include "maze_files/zanj.h"

/// The engine calls this to read env.dataset, so that it need not link libzip and simdjson itself.
extern "C" const void* muzero_module() {
  using namespace muzero;
  static const MazeFilesModule module{
      maze::read, [](const std::string& bytes) { return maze::deserialize(maze::unzip(bytes)); }};
  return &module;
}
