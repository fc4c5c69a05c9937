#pragma once

// Restarts a command that turns out to need Python or an optional part. That is safe because a
// command finds out what it needs before it writes anything.

#include <string>
#include <vector>

namespace muzero::cli {

/// Whether the Python package was built, and lies beside the engine's library.
bool has_python_package();

enum class Interpreter : unsigned char {
  from_path,   // python3 on the PATH, which has the user's environments
  from_build,  // the one that the package was built for, which has the PyTorch that the build found
};

/// Replaces this process with the same command inside the Python package. `words` are the
/// arguments after the program's name. It returns only if Python does not start, with errno set.
void restart_in_python(Interpreter interpreter, const std::vector<std::string>& words);

/// If ./run started this process and has yet to set up that extra, replaces the process with a
/// ./run that does. Otherwise it returns.
void restart_with_extra(const std::string& extra, const std::vector<std::string>& words);

}  // namespace muzero::cli
