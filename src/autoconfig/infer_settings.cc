#include "autoconfig/infer_settings.h"

#include "autoconfig/design_network.h"
#include "autoconfig/grid_networks.h"
#include "autoconfig/needed_history.h"
#include "core/text.h"
#include "env/opponents.h"
#include "model/adaptive_support.h"
#include "model/unroll.h"

namespace muzero {
namespace {

/// How often the learner draws each search's result, on average.
constexpr double kRowsPerSearch = 4;

/// Rounds to three significant digits, which keeps the stored settings readable.
double rounded(double number) { return std::stod(fmt::format("{:.3g}", number)); }

/// Whether the user chose a setting. If so, applying the user's choices gives it the same value
/// from two different starting values.
template <class FieldOf>
bool is_chosen(const UserChoices& with_choices, Settings one, const FieldOf& field_of) {
  using Value = std::remove_reference_t<decltype(field_of(one))>;
  Settings other = one;
  field_of(one) = 1;
  field_of(other) = std::is_same_v<Value, bool> ? Value(0) : Value(2);
  return field_of(with_choices(one)) == field_of(with_choices(other));
}

bool chooses_env_steps(const UserChoices& with_choices, const Settings& s) {
  return is_chosen(with_choices, s, [](auto&& of) -> auto& { return of.train.env_steps; });
}

/// The settings that every environment starts from.
Settings common_settings() {
  Settings s;
  s.env.max_steps = 27'000;
  s.network.history_padding = HistoryPadding::first_frame;
  s.network.stacked_images = s.network.standardize_inputs = s.network.adaptive_supports = true;
  s.network.value_bins = 48;
  s.network.reward_bins = 32;
  s.search.simulations = 8;
  s.search.gumbel_scaling = QScaling::deviation;
  s.search.gumbel_scale = 0.011;
  s.search.prior_temperature = 1.3;
  s.actor.games = 16;
  s.actor.random_share = 0.002;
  s.actor.explorer_random_share = 0.15;
  s.actor.random_repeats = 100;
  s.train.env_steps = 1'000'000;
  s.train.open_ended = true;
  s.train.batch_size = 256;
  s.train.warmup_steps = 2000;
  s.targets = {.discount = 0.99,
               .unroll_steps = 2,
               .td_steps = 32,
               .td_lambda = 0.9,
               .loss_weights = {.value = 6, .reward = 3, .consistency = 20}};
  s.optimizer = {.name = OptimizerKind::muon,
                 .learning_rate = 0.002,
                 .weight_decay = 0.02,
                 .beta2 = 0.99,
                 .clip_norm = 0,
                 .average_share = 0.05};
  s.replay.capacity = 200'000;
  s.replay.window = 8192;
  s.reanalyse = {.moves = 32, .target_updates = 1};
  s.eval.episodes = 10;
  return s;
}

int games_in_whole_groups(int games, const EnvironmentSource& source) {
  return (games + source.group - 1) / source.group * source.group;
}

void fit_to_spaces(const EnvironmentSource& source, Settings& s) {
  const Spaces& spaces = source.spaces;
  s.actor.games = games_in_whole_groups(s.actor.games, source);
  if (spaces.actions > s.search.simulations || spaces.players > 1) s.search.simulations = 16;
  if (!spaces.factors.empty()) s.search.samples = s.search.simulations;
  if (!spaces.low.empty()) {
    s.network.least_scale = 0.15;
    s.network.saturation_penalty = 0.025;
    s.search.sample_widening = 1.12;
    s.search.blend_samples = true;
    s.search.prior_value_share = 0.5;
    s.search.gumbel_scale = 0.015;
  }
  if (spaces.players > 1) {
    // Self-play needs varied positions, and an action that is repeated means nothing on a board.
    s.actor.random_share = 0.15;
    s.actor.explorer_random_share = 0;
    s.actor.random_repeats = 1;
    s.targets.td_lambda = 0.6;
    s.keep_steps = 100'000;
  }
}

void fit_to_random_play(const RandomPlay& play, const EnvironmentSource& source, Settings& s) {
  // With a short horizon, a dash that ends in a fall looks as good as staying upright.
  if (play.rewarded_share() > 0.5 &&
      std::ranges::any_of(play.episodes, &RandomEpisode::terminated)) {
    s.targets.discount = 0.995;
    s.targets.td_lambda = 0.96;
  }
  // If episodes never end, the state after a mishap such as a fall fills most of the data, so most
  // episodes are cut short. There are two exceptions. A rare reward may take a long episode to
  // find. A vector environment spreads random play over too many games to tell whether they end,
  // and may be unable to reset one of them alone.
  if (play.moves == RandomPlay::kMoves && !source.seeded_once && play.rewarded_share() > 0.1 &&
      std::ranges::none_of(play.episodes, &RandomEpisode::ended))
    s.actor.short_episode_steps = 100;
  if (source.spaces.players == 1) s.network.history = needed_history(play, source.spaces);
  s.network.reward_limit =
      rounded(std::clamp(2 * (play.largest_reward > 0 ? play.largest_reward : 1), 1e-12, 1e12));
}

bool needs_value_per_player(const EnvironmentSource& source, const RandomPlay& play) {
  return source.spaces.players == 2 &&
         (source.zero_sum ? !*source.zero_sum : play.needs_value_per_player());
}

void fit_to_players(const RandomPlay& play, const EnvironmentSource& source, Settings& s) {
  s.network.value_per_player = needs_value_per_player(source, play);
  if (!play.cooperative) return;
  s.eval.opponent = kSelfOpponent;
  s.eval.ladder = false;
}

/// Whether the user chose anything that only a learned model has.
bool wants_model(const Settings& chosen) {
  const NetworkSettings& network = chosen.network;
  return network.chance != Chance::none || network.prefix_units > 0 || !network.projector.empty() ||
         network.end_head || network.match_latents || chosen.reanalyse.share > 0 ||
         chosen.train.reward_offset != 0 || network.action_history;
}

/// The real rules give exact rewards, so the search is trusted more. There is no reanalysis.
void fit_to_real_rules(const RandomPlay& play, const EnvironmentSource& source, bool is_stochastic,
                       Settings& s) {
  constexpr int kGames = 64;
  s.actor.games = games_in_whole_groups(kGames, source);
  s.search.simulations = 16;
  s.search.gumbel_scaling = QScaling::range;
  s.search.gumbel_scale = 0.1;
  s.search.prior_temperature = 1;
  if (is_stochastic) {
    // Sampled Qs are noisy, and a policy that trusted them would soon stop trying other moves.
    s.search.gumbel_scale = 0.025;
    s.search.prior_temperature = 1.5;
  }
  s.targets.unroll_steps = 1;
  s.targets.td_lambda = 0.9;
  s.targets.loss_weights.reward = 1;
  s.replay.window = 0;
  s.replay.capacity = 50'000;
  // In episodes of a fixed length, a discount would make the agent put off costs to the last moves.
  if (play.fixed_length().value_or(0) > 0) s.targets.discount = 1;
  if (source.spaces.players == 1) return;
  s.actor.random_share = 0.02;
  s.targets.discount = std::round(1e4 * (1 - std::min(0.1 / play.mean_length(), 0.01))) / 1e4;
  // Squared error learns who wins far sooner than bins do, but suits only returns of about 1.
  if (play.rewards_only_at_end && play.largest_reward >= 0.5 && play.largest_reward <= 4)
    s.network.value_bins = s.network.reward_bins = 1;
}

void fit_to_chance(const RandomPlay& play, const Settings& chosen, Settings& s) {
  // A partly hidden state alone can look a little random.
  if (play.stochastic_share() < 0.1 || chosen.network.chance != Chance::none ||
      chosen.network.real_rules)
    return;
  // Stored actions were chosen after the random outcome was seen, so a deterministic model wrongly
  // learns that the action causes the outcome. A deeper search would exploit that error.
  s.search.max_depth = 1;
  // A rare reward needs long returns to reach the start. With frequent rewards, long returns only
  // add noise.
  if (play.unusual_reward_share() < 0.004) return;
  s.targets.td_lambda = 0.5;
  s.targets.unroll_steps = 1;
  s.targets.loss_weights.consistency = 8;
  s.train.batch_size = 128;
}

/// Where the agent cannot change an episode's length, a large mean reward tells it nothing.
void fit_reward_offset(const RandomPlay& play, const Settings& chosen, Settings& s) {
  constexpr double kLeastDeviations = 5;
  const auto [mean, deviation] = play.reward_moments();
  const std::optional<int64_t> length = play.fixed_length();
  if (!length || std::abs(mean) <= kLeastDeviations * deviation) return;
  // A constant reward is the task's own scale. If it is a cost, values that start at 0 are also
  // optimistic, and draw the agent to where it has not been.
  if (deviation == 0) return;
  if (chosen.network.real_rules || (*length == 0 && chosen.targets.discount == 1)) return;
  s.train.reward_offset = std::stod(fmt::format("{:.7g}", std::clamp(mean, -1e30, 1e30)));
  s.train.offset_steps = *length;
}

/// How many worker processes a slow environment should get. This alone is decided by the clock,
/// since the weights do not depend on it.
int workers_for(const RandomPlay& play, const EnvironmentSource& source, const Settings& chosen) {
  // A faster step costs no more than the searches and updates that the other cores do beside it.
  constexpr double kSlowStepSeconds = 1e-3;
  const int threads = chosen.compute.thread_count();
  if (play.seconds < kSlowStepSeconds * play.moves || threads == 1 || chosen.actor.games == 1 ||
      !source.suits_workers || !source.suits_workers()) {
    return 0;
  }
  // An environment that mostly waits, as for a server, leaves its core to other workers.
  constexpr double kMostWorkersPerThread = 4;
  const double per_thread =
      std::clamp(play.seconds / std::max(play.processor_seconds, 1e-9), 1.0, kMostWorkersPerThread);
  return std::min(threads * static_cast<int>(per_thread), chosen.actor.games);
}

/// Turns off the parts of the recipe that would override, or could not go with, a user's choice.
void defer_to_user_choices(const Settings& chosen, const UserChoices& with_choices, Settings& s) {
  const NetworkSettings& network = chosen.network;
  // An episode's last observation may look like any other. A latent state that is pulled towards it
  // therefore needs the end head to say that nothing follows.
  s.network.end_head = !network.real_rules && network.prefix_units == 0;
  s.network.match_latents = with_choices(s).network.end_head && network.projector.empty();
  s.network.adaptive_supports =
      std::min(network.value_bins, network.reward_bins) >= AdaptiveSupport::kFewestBins &&
      !is_chosen(with_choices, s, [](auto&& of) -> auto& { return of.network.value_limit; }) &&
      !is_chosen(with_choices, s, [](auto&& of) -> auto& { return of.network.reward_limit; }) &&
      network.prefix_limit == 0;
  s.network.standardize_inputs =
      s.network.standardize_inputs && network.input_mean.empty() && network.input_scale.empty();
  s.train.open_ended = !chooses_env_steps(with_choices, s);
  if (network.prefix_units > 0) s.targets.unroll_steps = network.prefix_horizon;
  // These treat positions by their error or their age, and a window would hide both.
  if (chosen.replay.priority_exponent > 0 || chosen.targets.td_shrink_updates > 0 ||
      chosen.targets.search_value_after > 0)
    s.replay.window = 0;
  if (chosen.optimizer.name == OptimizerKind::sgd) s.optimizer.clip_norm = 5;
  if (chosen.search.gumbel_scaling != s.search.gumbel_scaling)
    s.search.gumbel_scale = chosen.search.gumbel_scaling == QScaling::range ? 0.03 : 0.011;
}

/// The limit of a fixed value support. A support far wider than the returns would blur small
/// differences between them.
double value_limit_for(const RandomPlay& play, const Settings& chosen) {
  constexpr double kFewestRewards = 8;
  const double horizon = 1 / std::max(1 - chosen.targets.discount, 1e-3);
  const double rewards = std::max(play.nonzero_reward_share() * horizon, kFewestRewards);
  return rounded(std::min(0.6 * chosen.network.reward_limit * rewards, 1e12));
}

/// Decides how much is learned from each step.
void set_update_rate(const Settings& chosen, const Spaces& spaces, bool has_exact_targets,
                     Settings& s) {
  // On a CPU, this takes somewhat longer than a step of a typical simulator does.
  constexpr double kLearningFlopsPerStep = 8e6;
  constexpr double kMostFlopsPerUpdate = 2e9;
  constexpr double kMostUpdatesPerStep = 0.5;
  // A continuous policy improves by small shifts, and so needs many updates. A discrete one settles
  // sooner, and more updates on the same few steps can make it worse.
  const double updates_of_a_short_run = spaces.low.empty() ? 10'000 : 40'000;

  const ModelSpec spec(chosen.network, spaces, chosen.targets.discount);
  const double row_flops = Unroll(spec, chosen.targets.unroll_steps).flops();
  while (s.train.batch_size > 32 && s.train.batch_size * row_flops > kMostFlopsPerUpdate)
    s.train.batch_size /= 2;
  // A move of the real rules takes many steps, and so is worth more rows. If the steps are
  // stochastic, however, the network would overfit the noise in its targets.
  const double rows_per_step = has_exact_targets
                                   ? std::clamp(2 * kLearningFlopsPerStep / row_flops, 4.0, 32.0)
                                   : std::clamp(kLearningFlopsPerStep / row_flops, 4.0, 10.0);
  const double usual = rows_per_step / s.train.batch_size;
  const double for_few_steps = std::min(
      updates_of_a_short_run / static_cast<double>(chosen.train.env_steps), kMostUpdatesPerStep);
  // Self-play can always make more games, so only single-player steps count as scarce.
  const bool steps_are_scarce = !s.train.open_ended && spaces.players == 1;
  s.train.updates_per_step = rounded(steps_are_scarce ? std::max(usual, for_few_steps) : usual);
  s.train.warmup_steps = std::min(s.train.warmup_steps, chosen.train.env_steps / 10);
}

/// Nothing will correct what the model gets wrong about actions that the log lacks. So the policy
/// stays a copy of the log's, and the gain comes from a search among the actions that it allows.
void fit_to_log(const RandomPlay& play, Settings& s) {
  s.replay.imitation = kOfflineImitation;
  s.search.prior_temperature = s.search.sample_widening = 1;
  s.search.simulations = 16;
  s.search.gumbel_scale = 0.04;
  s.targets.loss_weights.consistency *= 5;
  // The data never changes, so a long average loses little, and steadies the values.
  s.optimizer.average_share = 0.4;
  // A stretch that an episode's end cuts short would count in full.
  s.reanalyse.moves = std::min(s.reanalyse.moves, static_cast<int>(std::ceil(play.mean_length())));
}

/// Offline, a step is a search of a logged position.
void set_offline_length(const Settings& chosen, int64_t logged_steps, Settings& s) {
  constexpr double kFewestUpdates = 5000;
  constexpr double kPassesOverLog = 8;
  const double updates = std::max(
      kFewestUpdates, kPassesOverLog * static_cast<double>(logged_steps) / chosen.train.batch_size);
  s.train.open_ended = false;
  s.train.warmup_steps = 0;
  s.train.updates_per_step = kRowsPerSearch / chosen.train.batch_size;
  s.train.env_steps = std::llround(updates / s.train.updates_per_step);
}

/// Keeps the targets and the actors' weights fresh, however many updates a step earns.
void keep_pace_with_updates(const Settings& chosen, Settings& s) {
  constexpr double kUpdatesPerRound = 8;
  const TrainSettings& train = chosen.train;
  const double searches_per_step = train.updates_per_step * train.batch_size / kRowsPerSearch;
  // Few games can be set up from a stored observation, which reanalysis with the real rules needs.
  if (!chosen.network.real_rules)
    s.reanalyse.share = rounded(1 - 1 / std::clamp(searches_per_step, 1.5, 1000.0));
  const double moves = kUpdatesPerRound / (train.updates_per_step * chosen.actor.games);
  s.actor.moves_per_round = static_cast<int>(std::clamp(moves, 1.0, 8.0));
}

void choose_layers(const EnvironmentSource& source, const RandomPlay& play, const Settings& chosen,
                   const UserWishes& wishes, Settings& s) {
  const NetworkSettings& network = chosen.network;
  s.network.stacked_images = network.stacked_images;
  s.network.real_rules = network.real_rules;
  // A grid network is ruled out by anything that reads a latent vector or a one-hot action.
  const bool allows_grid = !wishes.has_modules && network.chance == Chance::none &&
                           network.prefix_units == 0 && network.projector.empty() &&
                           network.prediction.empty() && network.policy.empty() &&
                           network.value.empty();
  const std::optional<Grid> grid = allows_grid ? find_grid(source, play) : std::nullopt;
  // Only a search of the real rules runs the representation often enough to repay a deep one.
  if (grid && (grid->has_actions || network.real_rules)) {
    design_grid_network(source.spaces, *grid, s.network);
  } else if (const auto counts = find_one_hot_counts(source, play);
             counts && allows_grid && network.history == 1) {
    design_network_for_counts((*counts)[0], (*counts)[1], s.network);
  } else {
    design_network(source.spaces, s.network);
  }
  // Standardising would magnify the rare bits, and remove the zeros that matrix products skip.
  if (source.spaces.players > 1 && observes_only_bits(source.spaces, play))
    s.network.standardize_inputs = false;
}

}  // namespace

bool needs_value_per_player(const EnvironmentSource& source, const UserChoices& with_choices,
                            const ProbeLimits& limits) {
  const auto setting = [](auto&& of) -> auto& { return of.network.value_per_player; };
  return source.spaces.players == 2 && source.user_defined &&
         !is_chosen(with_choices, {}, setting) &&
         needs_value_per_player(source, RandomPlay(source, limits));
}

InferredSettings infer_settings(const EnvironmentSource& source, const UserChoices& with_choices,
                                const ProbeLimits& limits, const UserWishes& wishes) {
  const Spaces& spaces = source.spaces;
  Settings s = common_settings();
  fit_to_spaces(source, s);
  const bool offline = wishes.offline_log != nullptr;
  const RandomPlay play =
      offline ? RandomPlay(*wishes.offline_log, spaces) : RandomPlay(source, limits);
  fit_to_random_play(play, source, s);
  if (spaces.players > 1) fit_to_players(play, source, s);

  RulesChoice rules;
  if (!offline &&
      !is_chosen(with_choices, s, [](auto&& of) -> auto& { return of.network.real_rules; })) {
    rules = choose_rules(
        source, play,
        {.wants_model = wishes.has_modules || wants_model(with_choices(s)),
         .steps_are_limited = wishes.limits_steps || chooses_env_steps(with_choices, s),
         .needs_history = s.network.history > 1},
        limits);
    // Programs that export an inferred agent expect it to have dynamics.
    s.network.real_rules = s.network.auxiliary_model = rules.real_rules;
  }
  const bool real_rules = with_choices(s).network.real_rules;
  const bool stochastic_rules = real_rules && has_stochastic_steps(source);
  if (real_rules) fit_to_real_rules(play, source, stochastic_rules, s);

  const Settings chosen = with_choices(s);
  if (spaces.players == 1) {
    fit_to_chance(play, chosen, s);
    fit_reward_offset(play, chosen, s);
  }
  if (offline) fit_to_log(play, s);
  if (limits.interrupted()) throw Cancelled();
  if (!rules.real_rules && !offline) s.env.workers = workers_for(play, source, chosen);

  choose_layers(source, play, chosen, wishes, s);
  s.network.value_limit = value_limit_for(play, chosen);
  // The state that the observation hides may be the effect of an earlier action.
  s.network.action_history = s.network.history > 1 && chosen.network.history > 1 &&
                             spaces.action_vector_size() == 0 && !chosen.network.real_rules;
  defer_to_user_choices(chosen, with_choices, s);
  set_update_rate(with_choices(s), spaces, real_rules && !stochastic_rules, s);
  if (offline) set_offline_length(with_choices(s), wishes.offline_log->steps, s);
  keep_pace_with_updates(with_choices(s), s);
  return {with_choices(s), play.moves < RandomPlay::kMoves && !offline ? play.moves : 0, rules};
}

}  // namespace muzero
