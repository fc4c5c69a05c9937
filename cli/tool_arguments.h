#pragma once

#include <CLI/CLI.hpp>
#include <functional>

namespace muzero::cli {

using Action = std::function<int()>;

// Each adds a group of subcommands. When one of those is parsed, `action` is set to run it.
void add_profile(CLI::App& app, Action& action);
void add_maze(CLI::App& app, Action& action);

}  // namespace muzero::cli
