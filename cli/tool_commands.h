#pragma once

#include "cli/maze_commands.h"
#include "cli/profile_commands.h"
#include "core/extras.h"

namespace muzero::cli {

/// What the tools module exports: the commands that training and playing do not need. They are
/// built separately to keep the first build short. Each returns the exit status.
struct ToolCommands {
  template <class Arguments>
  using Command = int (*)(const Arguments&);

  Command<ReportArguments> report;
  Command<BenchArguments> bench;
  Command<MazeArguments> maze_generate, maze_info, maze_show, maze_filter;
  Command<ProfileArguments> profile_top, profile_diff, profile_explain, profile_view,
      profile_convert;
};

inline const ToolCommands& tool_commands() {
  return *static_cast<const ToolCommands*>(load_tool_module("tools"));
}

}  // namespace muzero::cli
