#pragma once

#include "env/environment.h"
#include "maze/layout_generator.h"
#include "muzero/error.h"

namespace muzero {

enum class ScreenColor : uint8_t { gray, red, rgb };
enum class Resize : uint8_t { area, nearest };

/// config/fields.cc documents every setting.
struct EnvSettings {
  std::string name;
  int max_steps = 0;
  int workers = 0;

  std::string game = "breakout";
  std::string rom_dir;
  int frame_skip = 4;
  int frame_skip_max = 0;
  bool max_pool = true;
  int noop_max = 30;
  double sticky_actions = 0;
  bool life_loss = false;
  bool press_fire = false;
  bool clip_rewards = false;
  bool all_actions = false;
  int screen_size = 84;
  int screen_top = 0;
  int screen_bottom = 0;
  ScreenColor color = ScreenColor::gray;
  Resize resize = Resize::area;
  std::string dataset;
  int grid = 5;
  maze::Generator generator = maze::Generator::dfs;
  double percolation = 0.4;
};

/// What the Atari module exports.
struct AtariModule {
  std::unique_ptr<Game> (*make_game)(const EnvSettings&, const std::string& rom, Purpose);
};

std::vector<std::string> environment_names();

/// Opens `gym:…` and `py:…`, and `python`, which is a factory passed in by the caller.
using PythonOpener = std::function<EnvironmentSource(const EnvSettings&)>;

/// The environment is written in Python, and there was no opener.
class NeedsPython : public InputError {
 public:
  using InputError::InputError;
};

EnvironmentSource open_environment(const EnvSettings& settings,
                                   const PythonOpener& python = nullptr);

/// Whether opening it would run code that the name points to. A stored run may not ask for that.
bool names_code(const std::string& environment);

}  // namespace muzero
