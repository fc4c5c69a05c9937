#include "run/prepare.h"

#include "agent/backends.h"
#include "agent/snapshot.h"
#include "autoconfig/fit_modules.h"
#include "autoconfig/infer_settings.h"
#include "config/presets.h"
#include "core/caller.h"
#include "core/text.h"
#include "learn/logged_episodes.h"
#include "run/logged_recipe.h"
#include "run/preflight.h"
#include "run/preset_editions.h"
#include "run/run_folder.h"

namespace muzero {
namespace {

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

/// Fits settings that already have a network to the environment, and to any earlier run.
Settings complete_given_settings(const Recipe& recipe, Settings settings,
                                 const EnvironmentSource& source, const ProbeLimits& limits,
                                 const Notify& explain) {
  keep_first_edition_if_needed(recipe, source.spaces, explain, settings);
  if (!recipe.continues.empty()) return settings_to_resume(recipe);
  const auto with_recipe = [&](Settings base) { return apply_recipe(std::move(base), recipe); };
  if (source.has_games ? needs_value_per_player(source, with_recipe, limits)
                       : source.spaces.players == 2 &&
                             RandomPlay(*recipe.log, source.spaces).needs_value_per_player())
    settings.network.value_per_player = true;
  inherit_network(recipe, settings);
  if (add_modules(recipe, source.spaces, false, settings))
    explain("The given layers did not fit your modules, so others were inferred: see config.toml.");
  return settings;
}

/// Infers what `settings` leave open. It may move `source` to worker processes.
Settings infer_and_explain(const Recipe& recipe, const Settings& settings, bool has_only_log,
                           EnvironmentSource& source, const ProbeLimits& limits,
                           const Notify& explain) {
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
  return inferred.settings;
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
  settings = has_network
                 ? complete_given_settings(recipe, settings, source, limits, explain)
                 : infer_and_explain(recipe, settings, has_only_log, source, limits, explain);
  return {settings, source};
}

}  // namespace

std::pair<Settings, EnvironmentSource> prepare(const Recipe& recipe, const Notify& explain) {
  auto prepared = resolve(recipe, explain);
  attach_modules(recipe.modules, prepared.second.spaces, prepared.first);
  return prepared;
}

}  // namespace muzero
