// The Atari environment. The emulator itself is in a module, which is loaded when first needed.

#include "env/atari.h"

#include "core/system.h"
#include "env/roms.h"

namespace muzero {
namespace {

EnvironmentSource open_atari(const EnvSettings& settings) {
  const auto* module = static_cast<const AtariModule*>(load_module("atari", "ale-py 0.9"));
  const std::string rom = find_rom(settings.game, settings.rom_dir).string();
  return batched([=](Purpose purpose) { return module->make_game(settings, rom, purpose); });
}

const bool kAtari = register_environment(
    {.name = "atari",
     .open = open_atari,
     .options = {"game", "rom_dir", "frame_skip", "frame_skip_max", "max_pool", "noop_max",
                 "sticky_actions", "life_loss", "press_fire", "clip_rewards", "all_actions",
                 "screen_size", "screen_top", "screen_bottom", "color", "resize"},
     .bytes_per_game = 1e6,
     .how_to_vary = "env.sticky_actions = 0.25 varies the games"});

}  // namespace
}  // namespace muzero
