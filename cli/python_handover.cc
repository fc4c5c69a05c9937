#include "cli/python_handover.h"

#include <unistd.h>

#include <vector>

#include "core/system.h"

namespace muzero::cli {
namespace {

std::filesystem::path package_folder() { return library_folder() / "muzero-python"; }

}  // namespace

bool has_python_package() { return std::filesystem::exists(package_folder()); }

void restart_in_python(Interpreter interpreter, std::span<char*> words) {
  // The package beside the engine comes last in Python's path, after any that is installed.
  constexpr const char* kProgram =
      "import runpy, sys; sys.path.append(sys.argv.pop(1)); "
      "runpy.run_module('muzero', run_name='__main__', alter_sys=True)";
  const bool use_build_python =
      interpreter == Interpreter::from_build && access(MUZERO_PYTHON, X_OK) == 0;
  const std::string folder = package_folder().string();
  std::vector<const char*> command{use_build_python ? MUZERO_PYTHON : "python3", "-P", "-c",
                                   kProgram, folder.c_str()};
  command.insert(command.end(), words.begin(), words.end());
  command.push_back(nullptr);
  execvp(command[0], const_cast<char* const*>(command.data()));
}

}  // namespace muzero::cli
