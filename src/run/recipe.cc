#include "run/recipe.h"

#include "agent/backends.h"
#include "agent/snapshot.h"
#include "autoconfig/fit_modules.h"
#include "autoconfig/infer_settings.h"
#include "config/presets.h"
#include "core/caller.h"
#include "core/text.h"
#include "learn/logged_episodes.h"
#include "run/preflight.h"
#include "run/run_folder.h"

namespace muzero {
namespace {

Settings apply_recipe(Settings base, const Recipe& recipe,
                      PresetEdition edition = PresetEdition::current) {
  if (!recipe.preset.empty()) base = load_settings(recipe.preset, base, edition);
  if (!recipe.env.empty()) base.env.name = recipe.env;
  override_settings(base, recipe.overrides);
  return base;
}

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

/// A program may change a preset in a way that fits only the network which the preset used to have.
void keep_first_edition_if_needed(const Recipe& recipe, const Spaces& spaces, const Notify& explain,
                                  Settings& settings) {
  if (can_be_built(settings, spaces)) return;
  Settings first = apply_recipe({}, recipe, PresetEdition::first);
  if (!can_be_built(first, spaces)) return;
  explain("These settings fit only the preset's earlier network, so they are applied to that.");
  settings = std::move(first);
}

/// Keeps the network that the starting weights were trained with, if only a release changed it.
void inherit_network(const Recipe& recipe, Settings& settings) {
  if (recipe.init_from.empty()) return;
  const Settings trained = load_snapshot(recipe.init_from).settings;
  if (settings.network.prefix_units > 0 && settings.network.prefix_limit == 0)
    settings.network.prefix_limit = trained.network.prefix_limit;
  settings.network.value_per_player = trained.network.value_per_player;
  if (has_first_network(recipe, trained)) settings.network = trained.network;
}

std::string explanation(const InferredSettings& inferred, const Spaces& spaces) {
  const Settings& s = inferred.settings;
  const ModelSpec spec(s.network, spaces, s.targets.discount);
  std::string findings;
  if (const RulesChoice& rules = inferred.rules; !rules.reason.empty()) {
    findings += fmt::format("  It searches {}, because {}.\n",
                            rules.real_rules ? "the real rules" : "a learned model", rules.reason);
  }
  if (s.network.value_per_player)
    findings += "  network.value_per_player = true (the game need not be zero-sum)\n";
  if (s.network.history > 1)
    findings +=
        fmt::format("  network.history = {}, so act through a session\n", s.network.history);
  if (s.train.reward_offset != 0) {
    findings += fmt::format("  train.reward_offset = {:g} (every move earns about that much)\n",
                            s.train.reward_offset);
  }
  if (s.search.max_depth == 1) findings += "  search.max_depth = 1 (moves have chance outcomes)\n";
  return fmt::format(
      "Inferred for {} ({}):\n"
      "  a network of {} parameters with a latent state of {}\n"
      "  train.discount = {:g}, search.simulations = {}, actor.games = {}\n"
      "  train.updates_per_step = {:g}, reanalyse.share = {:g}, train.env_steps = {}{}\n"
      "{}  The run's config.toml has every layer and setting.",
      s.train.offline ? "the logged episodes" : s.env.name, spaces_text(spaces),
      with_commas(static_cast<double>(spec.layout.parameters)), spec.latent().text(),
      s.targets.discount, s.search.simulations, s.actor.games, s.train.updates_per_step,
      s.reanalyse.share, s.train.env_steps, s.train.open_ended ? " unless a time is given" : "",
      findings);
}

void separate_environment(Recipe& recipe) {
  if (EnvironmentName(recipe.preset).has_prefix()) {
    if (!recipe.env.empty())
      throw InputError(
          fmt::format("two environments are named: {} and {}", recipe.preset, recipe.env));
    recipe.env = std::exchange(recipe.preset, "");
  }
}

/// Whether the user's own file or overrides set replay.capacity.
bool chooses_capacity(Recipe recipe, Settings base) {
  separate_environment(recipe);
  if (find_preset(recipe.preset) != nullptr) recipe.preset.clear();
  const int64_t one = apply_recipe(base, recipe).replay.capacity;
  ++base.replay.capacity;
  return apply_recipe(base, recipe).replay.capacity == one;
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

/// Puts the user's modules into a new run's network, unless its starting weights came with them.
bool add_modules(const Recipe& recipe, const Spaces& spaces, bool inferred, Settings& settings) {
  if (!recipe.modules) return false;
  if (recipe.init_from.empty()) return fit_modules(*recipe.modules, spaces, inferred, settings);
  settings.network = load_snapshot(recipe.init_from).settings.network;
  settings.compute.acting = settings.compute.learning = Backend::torch;
  return false;
}

/// Opens the environment again, in its inferred workers. If it does not run there, it gets none.
bool move_to_workers(const Recipe& recipe, EnvSettings& env, EnvironmentSource& source) {
  try {
    const EnvironmentSource moved = open_environment(env, recipe.python);
    play_at_random(moved, 1, {}, [](const TimeStep& /*unused*/) {});
    source = moved;
    return true;
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception&) {
    env.workers = 0;
    return false;
  }
}

/// For a run that is given logged episodes and no environment. It remembers where they were played,
/// so that it can be evaluated there later.
Settings with_offline_defaults(Settings base, const Recipe& recipe) {
  const int usual_max_steps = base.env.max_steps;
  base.env = parse_settings(recipe.log->settings, "the logged episodes' settings").env;
  if (base.env.max_steps == 0) base.env.max_steps = usual_max_steps;
  // The log has whole games with their true scores.
  base.env.clip_rewards = base.env.life_loss = false;
  base.train.offline = true;
  if (!recipe.has_evaluation_env) base.eval.episodes = 0;
  return base;
}

/// Opens an environment that a stored run or a log names, unless an offline run can do without it.
EnvironmentSource open_for_training(const Recipe& recipe, const Settings& settings,
                                    bool user_named_it) {
  const bool evaluates_in_it = settings.eval.episodes > 0 && !recipe.has_evaluation_env;
  const bool would_use_it =
      !settings.env.name.empty() && (evaluates_in_it || settings.network.real_rules);
  if (!settings.train.offline || user_named_it || would_use_it) {
    if (!user_named_it) require_no_code(settings.env.name);
    return open_environment(settings.env, recipe.python);
  }
  if (recipe.log && recipe.log->source) return *recipe.log->source;
  if (!recipe.continues.empty()) return without_games(load_snapshot(recipe.continues).spaces);
  throw InputError("episodes need either env, or observation_space and action_space");
}

std::pair<Settings, EnvironmentSource> resolve(Recipe recipe, const Notify& explain) {
  separate_environment(recipe);
  if (recipe.preset.empty() && recipe.env.empty() && recipe.continues.empty() && !recipe.log) {
    std::vector<std::string> names;
    for (const Preset& preset : presets()) names.emplace_back(preset.name);
    throw InputError("name a preset, a TOML file or an environment. The presets are " +
                     join(names));
  }
  Settings settings = apply_recipe({}, recipe);
  const bool has_network = settings.network.has_layers();
  const bool names_env = !settings.env.name.empty();
  if (!recipe.continues.empty() && (!has_network || recipe.preset.empty() || !names_env)) {
    settings = apply_recipe(RunFolder::stored_settings(recipe.continues), recipe);
    return {settings, open_for_training(recipe, settings, names_env)};
  }
  const bool has_only_log = recipe.log && !names_env;
  if (has_only_log || settings.train.offline) {
    Settings base = has_only_log ? with_offline_defaults({}, recipe) : Settings();
    base.replay.imitation = kOfflineImitation;
    settings = apply_recipe(base, recipe);
  }
  if (settings.train.offline && !recipe.log && recipe.continues.empty())
    throw InputError(
        fmt::format("train.offline needs logged episodes: give them with {}", kDataOption));
  EnvironmentSource source = has_only_log ? open_for_training(recipe, settings, false)
                                          : open_environment(settings.env, recipe.python);
  if (recipe.continues.empty()) check_action_bounds(source.spaces);
  const ProbeLimits limits = probe_limits(settings.actor.games, recipe.seconds, recipe.stop);
  if (has_network) {
    keep_first_edition_if_needed(recipe, source.spaces, explain, settings);
    if (!recipe.continues.empty()) return {settings_to_resume(recipe), source};
    const auto with_recipe = [&](Settings base) { return apply_recipe(std::move(base), recipe); };
    if (source.has_games ? needs_value_per_player(source, with_recipe, limits)
                         : source.spaces.players == 2 &&
                               RandomPlay(*recipe.log, source.spaces).needs_value_per_player())
      settings.network.value_per_player = true;
    inherit_network(recipe, settings);
    if (add_modules(recipe, source.spaces, false, settings))
      explain(
          "The given layers did not fit your modules, so others were inferred: see config.toml.");
    return {settings, source};
  }

  // Starting weights fit only their own network, discount and reward offset, which another release
  // may have inferred.
  std::optional<Settings> trained;
  if (!recipe.init_from.empty()) {
    const Snapshot start = load_snapshot(recipe.init_from);
    require_same_spaces(start.spaces, source.spaces, recipe.init_from.string());
    trained = start.settings;
  }
  int needed_history = 1;
  const auto with_choices = [&](Settings base) {
    // The user's representation gets one observation as it is, unless they choose otherwise.
    if (recipe.modules && recipe.modules->has("representation")) {
      needed_history = std::max(needed_history, std::exchange(base.network.history, 1));
      base.network.standardize_inputs = false;
    }
    if (trained) {
      base.network = trained->network;
      base.targets.discount = trained->targets.discount;
      base.train.reward_offset = trained->train.reward_offset;
      base.train.offset_steps = trained->train.offset_steps;
    }
    if (has_only_log) base = with_offline_defaults(std::move(base), recipe);
    if (!recipe.allows_workers) base.env.workers = 0;
    if (base.actor.games < recipe.least_games)
      base.actor.games = (recipe.least_games + source.group - 1) / source.group * source.group;
    return apply_recipe(std::move(base), recipe);
  };
  InferredSettings inferred = infer_settings(source, with_choices, limits,
                                             {recipe.limits_steps, recipe.modules != nullptr,
                                              settings.train.offline ? recipe.log.get() : nullptr});
  add_modules(recipe, source.spaces, true, inferred.settings);
  const bool has_moved = inferred.settings.env.workers != settings.env.workers &&
                         move_to_workers(recipe, inferred.settings.env, source);
  explain(explanation(inferred, source.spaces));
  if (has_moved) {
    explain(
        fmt::format("  The environment is slow, so env.workers = {} processes step it. With "
                    "env.workers = 0 it stays in this one.",
                    inferred.settings.env.workers));
  }
  if (needed_history > inferred.settings.network.history) {
    explain(
        fmt::format("  One observation hides part of the state. With network.history = {}, your "
                    "representation gets that many, along a new axis after the batch.",
                    needed_history));
  }
  if (inferred.moves_before_timeout > 0) {
    explain(
        fmt::format("  The time limit left room for only {} random moves, too few to test for "
                    "memory.",
                    inferred.moves_before_timeout));
  }
  return {inferred.settings, source};
}

}  // namespace

Settings given_settings(Recipe recipe, Settings base) {
  separate_environment(recipe);
  return apply_recipe(std::move(base), recipe);
}

std::pair<Settings, EnvironmentSource> prepare(const Recipe& recipe, const Notify& explain) {
  auto prepared = resolve(recipe, explain);
  attach_modules(recipe.modules, prepared.second.spaces, prepared.first);
  return prepared;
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

std::vector<Episode> read_logged_episodes(const Recipe& recipe, const Spaces& spaces,
                                          Settings& settings) {
  std::vector<Episode> episodes;
  if (!recipe.log) return episodes;
  if (!recipe.log->settings.empty() && settings.env.clip_rewards && !settings.train.offline)
    throw InputError(
        "the logged episodes have true scores, and this run would clip its own: set "
        "env.clip_rewards = false");
  const ModelSpec spec(settings.network, spaces, settings.targets.discount);
  const auto reading = settings.network.chance == Chance::labels ? EpisodeLog::Reading::with_chances
                                                                 : EpisodeLog::Reading::final;
  recipe.log->read(spaces, reading, [&](const LoggedEpisode& moves) {
    episodes.push_back(episode_from(moves, std::ssize(episodes), spaces, spec, settings.search,
                                    settings.reward_offset()));
    return true;
  });
  const int64_t steps = steps_in(episodes);
  if (steps > settings.replay.capacity && !chooses_capacity(recipe, settings))
    settings.replay.capacity += steps;
  return episodes;
}

void require_no_code(const std::string& environment) {
  if (!EnvironmentName(environment).runs_code) return;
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
