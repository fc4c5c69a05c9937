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
  constexpr const char* kProgram = R"(
import sys
sys.path.append(sys.argv.pop(1))
try:
    from muzero.__main__ import main
except ImportError as error:
    print(f"muzero: this needs muzero's Python package, which {sys.executable} cannot import:",
          error, file=sys.stderr)
    sys.exit(2)
sys.exit(main())
)";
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
