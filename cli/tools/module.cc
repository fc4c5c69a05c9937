#include "cli/tool_commands.h"

extern "C" const void* muzero_module() {
  using namespace muzero::cli;
  static const ToolCommands commands{.report = report_command,
                                     .bench = bench_command,
                                     .maze_generate = maze_generate,
                                     .maze_info = maze_info,
                                     .maze_show = maze_show,
                                     .maze_filter = maze_filter,
                                     .profile_top = profile_top,
                                     .profile_diff = profile_diff,
                                     .profile_explain = profile_explain,
                                     .profile_view = profile_view,
                                     .profile_convert = profile_convert};
  return &commands;
}
