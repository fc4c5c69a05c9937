#include "train/recipe.h"

#include "agent/snapshot.h"
#include "core/text.h"
#include "train/inference.h"
#include "train/run_folder.h"

namespace muzero {
namespace {

Settings over(Settings base, const Recipe& recipe, PresetEdition edition = PresetEdition::current) {
  if (!recipe.preset.empty()) base = load_settings(recipe.preset, base, edition);
  if (!recipe.env.empty()) base.env.name = recipe.env;
  override_settings(base, recipe.overrides);
  return base;
}

/// Weights state their value prefix in the units that they were trained with.
void inherit_prefix_limit(NetworkSettings& network, const Path& init_from) {
  if (!init_from.empty() && network.prefix_units > 0 && network.prefix_limit == 0)
    network.prefix_limit = load_snapshot(init_from).settings.network.prefix_limit;
}

std::string explanation(const Settings& s, const Spaces& spaces) {
  const Network network(s.network, spaces, s.targets.discount);
  return concat(
      "Inferred for ", s.env.name, " (", spaces_text(spaces), "):\n  a network of ",
      with_commas(static_cast<double>(network.layout.parameters)),
      " parameters with a latent state of ", network.latent().text(),
      s.network.input_mean.empty() ? "" : ", on normalised inputs",
      "\n  network.reward_limit = ", s.network.reward_limit,
      ", network.value_limit = ", s.network.value_limit, ", train.discount = ", s.targets.discount,
      "\n  search.simulations = ", s.search.simulations,
      s.search.max_depth == 1 ? ", search.max_depth = 1 (moves have chance outcomes)" : "",
      ", actor.games = ", s.actor.games, ", train.batch_size = ", s.train.batch_size,
      ", optimizer.learning_rate = ", s.optimizer.learning_rate,
      ", train.env_steps = ", s.train.env_steps,
      "\n  The run's config.toml has every layer and setting.");
}

void separate_environment(Recipe& recipe) {
  if (recipe.preset.starts_with("gym:") || recipe.preset.starts_with("py:")) {
    if (!recipe.env.empty())
      throw InputError(concat("two environments are named: ", recipe.preset, " and ", recipe.env));
    recipe.env = std::exchange(recipe.preset, "");
  }
}

}  // namespace

Settings given_settings(Recipe recipe) {
  separate_environment(recipe);
  return over({}, recipe);
}

std::pair<Settings, EnvironmentSource> prepare(Recipe recipe, const Notify& explain) {
  separate_environment(recipe);
  if (recipe.preset.empty() && recipe.env.empty() && recipe.continues.empty()) {
    throw InputError(
        "name a preset, a TOML file or an environment; `muzero list` shows the presets");
  }
  Settings settings = over({}, recipe);
  const bool has_network =
      !settings.network.representation.empty() || !settings.network.dynamics.empty();
  if (!recipe.continues.empty() && (!has_network || recipe.preset.empty())) {
    const bool user_named_it = !settings.env.name.empty();
    settings = over(RunFolder::stored_settings(recipe.continues), recipe);
    if (!user_named_it) require_no_code(settings.env.name, "--env, or in Python env=");
    return {settings, open_environment(settings.env, recipe.python)};
  }
  EnvironmentSource source = open_environment(settings.env, recipe.python);
  if (recipe.continues.empty()) check_action_bounds(source.spaces);
  if (has_network) {
    if (!recipe.continues.empty())
      return {settings_as_run_began(recipe).value_or(settings), source};
    inherit_prefix_limit(settings.network, recipe.init_from);
    return {settings, source};
  }

  Inference inferred =
      infer_settings(source, settings.network.chance != Chance::none,
                     probe_limits(settings.actor.games, recipe.seconds, recipe.stop));
  settings = over(inferred.settings, recipe);
  inferred.settings.targets.discount = settings.targets.discount;
  inferred.settings.network.reward_limit = settings.network.reward_limit;
  inferred.fit_value_support();
  settings = over(inferred.settings, recipe);
  inherit_prefix_limit(settings.network, recipe.init_from);
  explain(explanation(settings, source.spaces));
  if (inferred.cut_after > 0) {
    explain(concat("  The time limit left room for only ", inferred.cut_after,
                   " random moves, so the scales above are rough."));
  }
  return {settings, source};
}

std::optional<Settings> settings_as_run_began(const Recipe& recipe) {
  const Settings stored = RunFolder::stored_settings(recipe.continues);
  Recipe separated = recipe;
  separate_environment(separated);
  for (const PresetEdition edition : {PresetEdition::current, PresetEdition::first}) {
    Settings settings = over({}, separated, edition);
    inherit_first_release_meaning(settings, stored);
    if (resume_conflicts(settings, stored).empty()) return settings;
  }
  return std::nullopt;
}

void require_no_code(const std::string& environment, const char* mend) {
  if (!names_code(environment)) return;
  throw InputError(concat("this run's environment is code (", environment,
                          "), which loading a run never runs: give it with ", mend));
}

Path default_folder(const Recipe& recipe, std::optional<int64_t> seed, bool resume) {
  const std::string& named = recipe.preset.empty() ? recipe.env : recipe.preset;
  std::string name = Path(named.substr(named.rfind(':') + 1)).stem().string();
  if (seed) name += concat("-seed", *seed);
  Path folder = Path("runs") / name;
  for (int n = 2; !resume && std::filesystem::exists(folder); ++n)
    folder = Path("runs") / concat(name, "-", n);
  return folder;
}

}  // namespace muzero
