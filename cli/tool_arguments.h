#pragma once

#include <CLI/CLI.hpp>
#include <functional>

namespace muzero::cli {

using Action = std::function<int()>;

// Parsing one of the commands that these add sets `action`.
void add_profile(CLI::App& app, Action& action);
void add_maze(CLI::App& app, Action& action);

}  // namespace muzero::cli
