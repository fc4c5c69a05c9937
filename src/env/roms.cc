#include "env/roms.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "core/text.h"
#include "muzero/error.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS declares it nowhere

namespace muzero {
namespace {

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// A fetcher that fails says why itself, and the missing ROM is reported after that.
void run_fetcher(std::string program, std::string folder) {
  const std::array<char*, 3> arguments{program.data(), folder.data(), nullptr};
  pid_t child = 0;
  if (posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ) == 0) {
    waitpid(child, nullptr, 0);
  }
}

Path default_folder(const std::optional<Path>& installed) {
  if (std::string named = environment_variable("MUZERO_ROM_DIR"); !named.empty()) return named;
  const std::string cache = environment_variable("XDG_CACHE_HOME");
  Path folder =
      (cache.empty() ? Path(environment_variable("HOME")) / ".cache" : Path(cache)) / "muzero/roms";
  const std::string fetcher = environment_variable("MUZERO_ROM_FETCHER");
  if (!fetcher.empty() && !std::filesystem::exists(folder / ".complete")) {
    run_fetcher(fetcher, folder.string());
  }
  return std::filesystem::exists(folder) ? folder : installed.value_or(folder);
}

std::string letters_and_digits(const std::string& name) {
  std::string kept;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0) kept += static_cast<char>(std::tolower(letter));
  }
  return kept;
}

}  // namespace

Path find_rom(const std::string& game, const std::string& folder,
              const std::optional<Path>& installed) {
  const Path searched = folder.empty() ? default_folder(installed) : Path(folder);
  std::vector<std::string> games;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(searched, unreadable)) {
    const std::string extension = letters_and_digits(entry.path().extension().string());
    if (extension != "bin" && extension != "a26") continue;
    games.push_back(entry.path().stem().string());
    if (letters_and_digits(games.back()) == letters_and_digits(game)) return entry.path();
  }
  std::ranges::sort(games);
  const std::string advice =
      games.empty() ? "pip install \"muzero[atari]\" brings the ROMs, as ./run does, or set "
                      "env.rom_dir to a folder that has them"
                    : suggestion(game, games);
  throw InputError(
      fmt::format("there is no ROM for '{}' in {}; {}", game, searched.string(), advice));
}

}  // namespace muzero
