#include "cli/restart.h"

#include <unistd.h>

#include <cstdlib>

#include "core/system.h"
#include "core/text.h"

namespace muzero::cli {
namespace {

std::filesystem::path package_folder() { return library_folder() / "muzero-python"; }

void replace_process(std::vector<const char*> command, const std::vector<std::string>& words) {
  for (const std::string& word : words) command.push_back(word.c_str());
  command.push_back(nullptr);
  execvp(command[0], const_cast<char* const*>(command.data()));
}

}  // namespace

bool has_python_package() { return std::filesystem::exists(package_folder()); }

void restart_in_python(Interpreter interpreter, const std::vector<std::string>& words) {
  restart_with_extra("python", words);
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
  replace_process(
      {use_build_python ? MUZERO_PYTHON : "python3", "-P", "-c", kProgram, folder.c_str()}, words);
}

void restart_with_extra(const std::string& extra, const std::vector<std::string>& words) {
  const char* script = std::getenv("MUZERO_RUN");
  const char* present = std::getenv("MUZERO_EXTRAS");
  if (script == nullptr || present == nullptr ||
      std::string_view(present).find(extra) != std::string_view::npos)
    return;
  setenv("MUZERO_EXTRAS", fmt::format("{} {}", present, extra).c_str(), 1);
  replace_process({script}, words);
}

}  // namespace muzero::cli
