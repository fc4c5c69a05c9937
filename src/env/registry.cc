#include "env/registry.h"

#include <map>

#include "core/system.h"
#include "core/text.h"
#include "env/cartpole.h"
#include "env/line_game.h"
#include "env/roms.h"

namespace muzero {
namespace {

template <class NativeGame>
GameMaker native(const EnvSettings& /*settings*/) {
  return [](Purpose) { return std::make_unique<NativeGame>(); };
}

GameMaker atari(const EnvSettings& settings) {
  const auto* module = static_cast<const AtariModule*>(load_module("atari", "ale-py 0.9"));
  const std::string rom = find_rom(settings.game, settings.rom_dir).string();
  return [=](Purpose purpose) { return module->make_game(settings, rom, purpose); };
}

const auto& registry() {
  static const std::map<std::string, GameMaker (*)(const EnvSettings&)> makers{
      {"atari", atari},
      {"cartpole", native<CartPole>},
      {"connect4", native<ConnectFour>},
      {"tictactoe", native<TicTacToe>}};
  return makers;
}

}  // namespace

std::vector<std::string> environment_names() {
  std::vector<std::string> names;
  for (const auto& [name, maker] : registry()) names.push_back(name);
  return names;
}

EnvironmentSource open_environment(const EnvSettings& settings) {
  const auto found = registry().find(settings.name);
  if (found == registry().end()) {
    throw InputError(concat("env.name: there is no environment '", settings.name, "'; ",
                            suggestion(settings.name, environment_names())));
  }
  return batched(found->second(settings));
}

}  // namespace muzero
