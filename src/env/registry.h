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
  int objects = 0;
  std::string dataset;
  int grid = 5;
  maze::Generator generator = maze::Generator::dfs;
  double percolation = 0.4;
  /// Keyword arguments for an environment in Python, as an inline TOML table.
  std::string args = "{}";
};

/// The registry's entry for a built-in environment.
struct EnvironmentType {
  std::string name;
  EnvironmentSource (*open)(const EnvSettings&);
  /// The keys under `env.` that it reads, besides those that every environment has.
  std::vector<std::string> options = {};
  /// The memory that one copy of the game takes, where that matters.
  double bytes_per_game = 0;
  /// What to tell a user whose evaluation episodes were mostly the same.
  std::string how_to_vary = {};
  /// Whether this installation can open it only inside the Python package.
  bool (*needs_python)() = nullptr;
  /// A setting that may name a file. In a cluster the first rank reads it for all, and each rank
  /// opens the environment from its bytes.
  std::string EnvSettings::* shared_file = nullptr;
  EnvironmentSource (*open_from_shared_file)(const std::string& bytes) = nullptr;
};

/// Each environment's source file calls this to initialise a static constant. It always returns
/// true.
bool register_environment(EnvironmentType type);
std::vector<std::string> environment_names();

/// The `open` of a game that has no options.
template <class NativeGame>
EnvironmentSource open_game(const EnvSettings& /*settings*/) {
  return batched([](Purpose) { return std::make_unique<NativeGame>(); });
}

/// The name of a game that was given to the public C++ `train`.
inline constexpr const char* kCppGameName = "c++";

/// The parsed form of env.name. No other code parses the name.
struct EnvironmentName {
  enum class Kind : uint8_t {
    built_in,
    library,        // LIBRARY.so
    gymnasium,      // gym:ID
    open_spiel,     // spiel:GAME
    python_file,    // py:FILE.py:FACTORY
    python_object,  // "python": a factory that the caller passes in
    cpp_object,     // kCppGameName: the same in C++
  };

  explicit EnvironmentName(const std::string& name);

  /// Whether it starts with `gym:`, `spiel:` or `py:`. Such a name may be given in place of a
  /// preset.
  bool has_prefix() const {
    return kind == Kind::gymnasium || kind == Kind::open_spiel || kind == Kind::python_file;
  }
  bool in_python() const { return has_prefix() || kind == Kind::python_object; }
  /// Whether its steps run Python code, as a built-in environment's may too.
  bool steps_in_python() const {
    return in_python() ||
           (type != nullptr && type->needs_python != nullptr && type->needs_python());
  }

  Kind kind = Kind::built_in;
  /// Whether opening it would run code that the name points to. A stored run may not ask for that.
  bool runs_code = false;
  /// Null unless it is a built-in environment that exists.
  const EnvironmentType* type = nullptr;
};

/// Adds the prefix that a name such as CartPole-v1 or maze.py:Maze lacks. Others stay as they are.
std::string with_implied_prefix(const std::string& name);

/// Opens the environments that are written in Python, or else the C++ caller's own game.
using PythonOpener = std::function<EnvironmentSource(const EnvSettings&)>;

/// Thrown when the environment is written in Python and there is no PythonOpener.
class NeedsPython : public InputError {
 public:
  explicit NeedsPython(const std::string& name)
      : InputError(name + " needs muzero's Python package") {}
};

/// Opens the environment that `settings.name` names, of whichever kind.
EnvironmentSource open_environment(const EnvSettings& settings,
                                   const PythonOpener& python = nullptr);

}  // namespace muzero
