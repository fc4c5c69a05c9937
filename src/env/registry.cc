#include "env/registry.h"

#include <map>

#include "core/system.h"
#include "core/text.h"
#include "env/cartpole.h"
#include "env/library.h"
#include "env/line_game.h"
#include "env/maze_game.h"
#include "env/pendulum.h"
#include "env/roms.h"
#include "env/twenty_forty_eight.h"

namespace muzero {
namespace {

template <class NativeGame>
EnvironmentSource native(const EnvSettings& /*settings*/) {
  return batched([](Purpose) { return std::make_unique<NativeGame>(); });
}

EnvironmentSource twenty_forty_eight(const EnvSettings& settings) {
  return batched([clips = settings.clip_rewards](Purpose purpose) {
    return std::make_unique<TwentyFortyEight>(clips && purpose == Purpose::training);
  });
}

EnvironmentSource atari(const EnvSettings& settings) {
  const auto* module = static_cast<const AtariModule*>(load_module("atari", "ale-py 0.9"));
  const std::string rom = find_rom(settings.game, settings.rom_dir).string();
  return batched([=](Purpose purpose) { return module->make_game(settings, rom, purpose); });
}

bool names_library(const std::string& name) {
  return name.ends_with(".so") || name.ends_with(".dylib");
}

const auto& registry() {
  static const std::map<std::string, EnvironmentSource (*)(const EnvSettings&)> makers{
      {"2048", twenty_forty_eight},    {"pendulum", native<Pendulum>},    {"atari", atari},
      {"cartpole", native<CartPole>},  {"connect4", native<ConnectFour>}, {"maze", maze_source},
      {"tictactoe", native<TicTacToe>}};
  return makers;
}

}  // namespace

std::vector<std::string> environment_names() {
  std::vector<std::string> names;
  for (const auto& [name, maker] : registry()) names.push_back(name);
  return names;
}

bool names_code(const std::string& environment) {
  return names_library(environment) || environment == "python" || environment.starts_with("py:") ||
         (environment.starts_with("gym:") && environment.find(':', 4) != std::string::npos);
}

EnvironmentSource open_environment(const EnvSettings& settings, const PythonOpener& python) {
  const std::string& name = settings.name;
  if (name.empty()) {
    throw InputError(
        R"(this names no environment: give --env, set env.name, or start with a line such as extends = "cartpole")");
  }
  if (name.starts_with("gym:") || name.starts_with("py:") || name == "python") {
    if (!python) throw NeedsPython(name + " needs muzero's Python package");
    return with_step_checks(python(settings));
  }
  if (settings.workers > 0) throw InputError("env.workers is for environments written in Python");
  if (names_library(name)) return with_step_checks(library_source(name));
  const auto found = registry().find(settings.name);
  if (found == registry().end()) {
    throw InputError(fmt::format("env.name: there is no environment '{}'; {}", settings.name,
                                 suggestion(settings.name, environment_names())));
  }
  return found->second(settings);
}

}  // namespace muzero
