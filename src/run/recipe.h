#pragma once

#include "config/settings.h"
#include "core/stop_signal.h"
#include "env/episode_log.h"
#include "run/checkpoints.h"

namespace muzero {

/// What the user asked to train, from the command line or from Python.
struct Recipe {
  /// A preset, a TOML file or `gym:ID`. It may be empty.
  std::string preset;
  /// Takes the place of the preset's environment.
  std::string env;
  std::vector<std::string> overrides;
  PythonOpener python;
  /// A run being resumed. Its settings stand in for what would be inferred.
  Path continues = {};
  /// Weights that a new run starts from.
  Path init_from = {};
  /// The fewest games that may be inferred, so that every rank of a job has one.
  int least_games = 1;
  /// Whether a slow environment may be given worker processes that the user did not ask for.
  bool allows_workers = false;
  /// The run's time limit and stop signal, which also apply while the environment is probed.
  std::optional<double> seconds = std::nullopt;
  const StopSignal* stop = nullptr;
  /// The user's own PyTorch modules, or null.
  std::shared_ptr<UserModules> modules = nullptr;
  /// Whether the run is told to stop at a number of steps.
  bool limits_steps = false;
  /// The user's logged episodes, or null. With no environment beside them, the run is offline.
  std::shared_ptr<const EpisodeLog> log = nullptr;
  /// Whether evaluations have an environment of their own.
  bool has_evaluation_env = false;
};

/// If `preset` holds an environment's name, this moves it to `env`.
void separate_environment(Recipe& recipe);

/// `base` with the recipe applied to it. Call `separate_environment` first.
Settings apply_recipe(Settings base, const Recipe& recipe,
                      PresetEdition edition = PresetEdition::current);

/// Does both of those. Nothing is inferred, and no environment is opened.
Settings given_settings(Recipe recipe, Settings base = {});

/// Whether the user's own file or overrides set replay.capacity.
bool chooses_capacity(Recipe recipe, Settings base);

/// Throws if a stored run's environment would run code, which only the user may name.
void require_no_code(const std::string& environment);

/// The default folder under runs/. A number is added if the name is taken, except on a resume.
Path default_folder(const Recipe& recipe, std::optional<int64_t> seed, bool resume);

}  // namespace muzero
