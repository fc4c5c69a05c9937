#include "run/recipe.h"

#include "config/presets.h"
#include "core/caller.h"
#include "core/text.h"

namespace muzero {

void separate_environment(Recipe& recipe) {
  // A settings file may have any name, and a name with a slash is more likely a mistyped path.
  std::error_code unreachable;
  const std::string prefixed = with_implied_prefix(recipe.preset);
  if (prefixed.starts_with("py:") || (recipe.preset.find('/') == std::string::npos &&
                                      !std::filesystem::exists(recipe.preset, unreachable)))
    recipe.preset = prefixed;
  if (EnvironmentName(recipe.preset).has_prefix()) {
    if (!recipe.env.empty())
      throw InputError(
          fmt::format("two environments are named: {} and {}", recipe.preset, recipe.env));
    recipe.env = std::exchange(recipe.preset, "");
  }
}

Settings apply_recipe(Settings base, const Recipe& recipe, PresetEdition edition) {
  if (!recipe.preset.empty()) base = load_settings(recipe.preset, base, edition);
  if (!recipe.env.empty()) base.env.name = recipe.env;
  override_settings(base, recipe.overrides);
  return base;
}

Settings given_settings(Recipe recipe, Settings base) {
  separate_environment(recipe);
  return apply_recipe(std::move(base), recipe);
}

bool chooses_capacity(Recipe recipe, Settings base) {
  separate_environment(recipe);
  if (find_preset(recipe.preset) != nullptr) recipe.preset.clear();
  const int64_t one = apply_recipe(base, recipe).replay.capacity;
  ++base.replay.capacity;
  return apply_recipe(base, recipe).replay.capacity == one;
}

void require_no_code(const std::string& environment) {
  const EnvironmentName name(environment);
  if (!name.runs_code) return;
  if (name.kind == EnvironmentName::Kind::python_object) {
    throw InputError(fmt::format(
        "the environment was a Python object, which an agent does not keep: give it with {}",
        kEnvOption));
  }
  throw InputError(fmt::format(
      "this run's environment is code ({}), which loading a run never runs: give it with {}",
      environment, kEnvOption));
}

Path default_folder(const Recipe& recipe, std::optional<int64_t> seed, bool resume) {
  const std::string& named = recipe.preset.empty() ? recipe.env : recipe.preset;
  std::string name = Path(named.substr(named.rfind(':') + 1)).stem().string();
  if (named.empty() && recipe.log) name = "offline";
  if (seed) name += fmt::format("-seed{}", *seed);
  Path folder = Path("runs") / name;
  for (int n = 2; !resume && std::filesystem::exists(folder); ++n)
    folder = Path("runs") / fmt::format("{}-{}", name, n);
  return folder;
}

}  // namespace muzero
