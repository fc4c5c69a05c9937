#pragma once

#include <map>

#include "cli/commands.h"
#include "maze_files/zanj.h"

namespace muzero::cli {

/// The arguments of all the `muzero maze` subcommands.
struct MazeArguments {
  std::string file, out;
  bool json = false;
  maze::SaveOptions save;

  // For `generate`.
  std::string name = "mazes", generator = "gen_dfs";
  int64_t grid = 10, seed = 42;
  double count = 1000;
  std::optional<int> threads;
  bool held_out = false;
  /// The keys are maze-dataset's names, and the values are JSON.
  std::map<std::string, std::string> parameters, endpoint_rules;

  // For `filter`. Each is NAME or NAME=ARGUMENTS.
  std::vector<std::string> filters;

  // For `show`.
  int64_t index = 0;
  int scale = 1;
  bool hide_solution = false;
  std::string agent;
  std::optional<int> simulations;
};

int maze_generate(const MazeArguments& arguments);
int maze_info(const MazeArguments& arguments);
int maze_show(const MazeArguments& arguments);
/// With no filters, this is `muzero maze convert`.
int maze_filter(const MazeArguments& arguments);

}  // namespace muzero::cli
