#pragma once

#include <span>

namespace muzero::cli {

/// Whether the Python package was built, and lies beside the engine's library.
bool has_python_package();

enum class Interpreter : unsigned char {
  from_path,   // python3 on the PATH, which has the user's environments
  from_build,  // the one that the package was built for, which has the PyTorch that the build found
};

/// Replaces this process with the same command inside the Python package. `words` are the
/// arguments after the program's name. It returns only if Python does not start, with errno set.
void restart_in_python(Interpreter interpreter, std::span<char*> words);

}  // namespace muzero::cli
