#pragma once

#include "core/files.h"
#include "env/registry.h"

namespace muzero {

/// An Atari 2600 of the Arcade Learning Environment (ALE), with a game loaded and no sticky actions
/// of its own. Actions have ALE's numbers.
class Emulator {
 public:
  struct Status {
    int lives;
    bool game_over;
  };

  virtual ~Emulator() = default;

  /// ALE's version. A saved state can be restored only by the version that saved it.
  virtual std::string version() const = 0;
  /// The actions that do something in this game.
  virtual std::vector<int> minimal_actions() const = 0;
  /// The height and the width.
  virtual std::pair<int, int> screen_size() const = 0;
  /// Plays one frame, and returns the points scored.
  virtual int act(int action) = 0;
  virtual Status status() const = 0;
  /// Copies the screen, as one byte or as three for each pixel.
  virtual void read_screen(bool gray, std::vector<uint8_t>& screen) const = 0;
  virtual std::string save() const = 0;
  virtual void restore(const std::string& state) = 0;
};

/// A way to reach ALE: its C++ library, which the Atari module exports, or its Python package.
struct EmulatorSource {
  /// Returns null if ALE does not know the ROM.
  std::unique_ptr<Emulator> (*start)(const std::string& rom);
  /// The folder of ROMs that came with it, or nothing if it is not installed.
  std::optional<Path> (*rom_folder)() = nullptr;
};

/// The Python package calls this as it is imported.
void set_python_emulator(const EmulatorSource* source);

/// Wraps an emulator as a Game, with the preprocessing that the settings ask for.
std::unique_ptr<Game> make_atari_game(const EnvSettings& settings,
                                      std::unique_ptr<Emulator> emulator, Purpose purpose);

}  // namespace muzero
