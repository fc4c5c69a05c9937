#pragma once

#include <exception>

#include "env/registry.h"

namespace muzero::cli {

// The exit statuses of a command that does not succeed.
inline constexpr int kFailure = 1;
inline constexpr int kBadInput = 2;
inline constexpr int kInterrupted = 130;

int exit_status_of(const std::exception& error);

/// Runs a command line, without the program's name, and returns its exit status. It reports every
/// error itself, except NeedsPython and NeedsPyTorch.
int run_command(const std::vector<std::string>& words, const PythonOpener& python);

}  // namespace muzero::cli
