#pragma once

#include "env/registry.h"

namespace muzero::cli {

/// Runs a command line, without the program's name, and returns its exit status. It reports every
/// error itself, except NeedsPython and NeedsPyTorch.
int run_command(const std::vector<std::string>& words, const PythonOpener& python);

}  // namespace muzero::cli
