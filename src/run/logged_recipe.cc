#include "run/logged_recipe.h"

#include "agent/snapshot.h"
#include "learn/logged_episodes.h"

namespace muzero {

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

}  // namespace muzero
