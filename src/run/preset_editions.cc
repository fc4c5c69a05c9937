#include "run/preset_editions.h"

#include "agent/backends.h"
#include "agent/snapshot.h"
#include "config/presets.h"
#include "run/preflight.h"
#include "run/run_folder.h"

namespace muzero {
namespace {

/// Whether `trained` has the network that the recipe gave in the first release.
bool has_first_network(const Recipe& recipe, const Settings& trained) {
  return network_differences(apply_recipe({}, recipe, PresetEdition::first), trained).empty();
}

bool can_be_built(const Settings& settings, const Spaces& spaces) {
  try {
    const ModelSpec spec(settings.network, spaces, settings.targets.discount);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// What the recipe would have given when the run began, if its preset then had that edition.
Settings as_run_began(const Recipe& recipe, const Settings& stored, PresetEdition edition) {
  Settings settings =
      apply_recipe({.replay = {.imitation = stored.replay.imitation}}, recipe, edition);
  inherit_first_release_meaning(settings, stored);
  // Random play, and not the recipe, may have asked for this.
  if (stored.network.value_per_player) settings.network.value_per_player = true;
  settle_precision(settings.compute, recipe.continues);
  // Starting weights may have brought the first edition's network.
  if (has_first_network(recipe, stored)) settings.network = stored.network;
  // The user's modules replaced the recipe's layers.
  if (!module_layers(stored.network).empty()) {
    settings.network = stored.network;
    settings.compute.acting = settings.compute.learning = Backend::torch;
  }
  // Logged episodes may have enlarged the replay.
  if (!chooses_capacity(recipe, settings)) settings.replay.capacity = stored.replay.capacity;
  return settings;
}

}  // namespace

void keep_first_edition_if_needed(const Recipe& recipe, const Spaces& spaces, const Notify& explain,
                                  Settings& settings) {
  if (can_be_built(settings, spaces)) return;
  Settings first = apply_recipe({}, recipe, PresetEdition::first);
  if (!can_be_built(first, spaces)) return;
  explain("These settings fit only the preset's earlier network, so they are applied to that.");
  settings = std::move(first);
}

void inherit_network(const Recipe& recipe, Settings& settings) {
  if (recipe.init_from.empty()) return;
  const Settings trained = load_snapshot(recipe.init_from).settings;
  if (settings.network.prefix_units > 0 && settings.network.prefix_limit == 0)
    settings.network.prefix_limit = trained.network.prefix_limit;
  settings.network.value_per_player = trained.network.value_per_player;
  if (has_first_network(recipe, trained)) settings.network = trained.network;
}

Settings settings_to_resume(const Recipe& recipe) {
  const Settings stored = RunFolder::stored_settings(recipe.continues);
  Recipe separated = recipe;
  separate_environment(separated);
  const auto distance = [&](const Settings& settings) {
    return std::pair(resume_conflicts(settings, stored).size(),
                     learning_differences(settings, stored).size());
  };
  Settings nearest = std::ranges::min({as_run_began(separated, stored, PresetEdition::current),
                                       as_run_began(separated, stored, PresetEdition::first)},
                                      {}, distance);
  const auto [conflicts, changes] = distance(nearest);
  if (conflicts > 0 || changes == 0 || find_preset(separated.preset) == nullptr) return nearest;
  // Naming the preset again must not undo what an earlier command changed.
  separated.preset.clear();
  return apply_recipe(stored, separated);
}

}  // namespace muzero
