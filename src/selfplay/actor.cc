#include "selfplay/actor.h"

#include "core/codec.h"
#include "core/text.h"
#include "core/trace.h"

namespace muzero {

Actor::Actor(const SelfPlaySettings& settings, const Spaces& spaces, const PlannerSetup& setup,
             int first_game, int games)
    : settings_(settings),
      first_game_(first_game),
      players_(spaces.players),
      values_each_player_(setup.spec.values_each_player()),
      keeps_last_frames_(setup.spec.next_observation_column.has_value()),
      planner_(setup, games),
      games_(games),
      steps_(games, TimeStep(spaces)),
      histories_(games, FrameHistory(setup.spec.input)),
      randoms_(games),
      actions_(games),
      moved_(games),
      pieces_(games) {}

void Actor::start(const EnvironmentSource& source) {
  environment_ = source.make(static_cast<int>(games_.size()), Purpose::training);
  for (int i = 0; i < std::ssize(games_); ++i) start_episode(i);
}

template <class Call>
void Actor::call_environment(const Call& call) {
  try {
    call();
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& error) {
    std::throw_with_nested(EnvironmentError(fmt::format(
        "the environment failed in the actor of games {} to {}, at their move {}: {}", first_game_,
        first_game_ + games_.size() - 1, games_[0].moves_ever, error.what())));
  }
}

void Actor::start_episode(int i) {
  Progress& game = games_[i];
  game.moves = game.random_until = 0;
  const uint64_t seed =
      Random(settings_.seed, Stream::episode, first_game_ + i, ++game.episode).next();
  call_environment([&] { environment_->reset(i, seed, steps_[i]); });
  histories_[i].clear();
  histories_[i].push(steps_[i].frame, kNoAction);
}

void Actor::play_round(double temperature, int64_t weights_version) {
  const Stopwatch stopwatch;
  for (std::vector<Episode>& pieces : pieces_) pieces.clear();
  for (int move = 0; move < settings_.actor.moves_per_round; ++move) {
    choose_moves(temperature, weights_version);
    step_games();
    finish_episodes();
  }
  seconds_ = stopwatch.seconds();
}

void Actor::choose_moves(double temperature, int64_t weights_version) {
  planner_.with_games([&] {
    const PhaseScope scope(Phase::network);
    for (int i = 0; i < std::ssize(games_); ++i) {
      const int64_t move = games_[i].moves_ever++;
      planner_.add(histories_[i], steps_[i], *environment_, i,
                   Random(settings_.seed, Stream::game_copies, first_game_ + i, move));
      randoms_[i] = Random(settings_.seed, Stream::move, first_game_ + i, move);
    }
  });
  const std::span<const SearchResult> results = planner_.search(randoms_);
  const PhaseScope scope(Phase::replay);

  for (int i = 0; i < std::ssize(games_); ++i) {
    TimeStep& step = steps_[i];
    const int edge = planner_.choose_edge(results[i], temperature, randoms_[i]);
    const int chosen = action_of(results[i], edge, step.action_vector);
    const std::optional<int> random_move = explore(i);
    const bool explores = random_move.has_value();
    actions_[i] = random_move.value_or(chosen);
    moved_[i] = !step.starting;
    if (step.starting) continue;
    if (pieces_[i].empty() || pieces_[i].back().ending != Ending::open) {
      pieces_[i].push_back({first_game_ + i, games_[i].episode});
    }
    const bool explored = actions_[i] != chosen || (explores && !step.action_vector.empty());
    const Move move{.action = actions_[i],
                    .value = results[i].target_value,
                    .player = static_cast<uint8_t>(step.player),
                    .explored = explored,
                    .advantage = explored ? 0 : results[i].advantage(edge),
                    .weights_version = weights_version};
    Episode& piece = pieces_[i].back();
    piece.add(move, step.frame, results[i].policy, step.legal, results[i].samples,
              step.action_vector);
    std::ranges::copy(results[i].player_values, std::back_inserter(piece.player_values));
    results[i].append_player_advantages(edge, piece.player_advantages);
  }
}

bool Actor::is_in_random_opening(int i) const {
  const int longest = settings_.actor.random_opening;
  if (games_[i].moves >= longest) return false;
  Random same_each_move(settings_.seed, Stream::opening, first_game_ + i, games_[i].episode);
  return games_[i].moves < same_each_move.below(longest + 1);
}

/// Returns a random action to take in place of the search's, if any. With actor.random_repeats this
/// is εz-greedy exploration (Dabney et al., 2021), in which the action is repeated at least n times
/// with probability 1 / n.
std::optional<int> Actor::explore(int i) {
  Progress& game = games_[i];
  if (is_in_random_opening(i)) return random_action(steps_[i], randoms_[i]);
  if (game.moves_ever >= game.random_until) {
    const ActorSettings& actor = settings_.actor;
    const double share = actor.is_explorer(first_game_ + i)
                             ? std::max(actor.explorer_random_share, actor.random_share)
                             : actor.random_share;
    if (randoms_[i].uniform() >= share) return std::nullopt;
    if (settings_.actor.random_repeats == 1) return random_action(steps_[i], randoms_[i]);
    const double repeats =
        std::min<double>(1 / randoms_[i].uniform(), settings_.actor.random_repeats);
    game.random_from = game.moves_ever;
    game.random_until = game.moves_ever + static_cast<int64_t>(repeats);
  }
  Random same_each_move(settings_.seed, Stream::exploration, first_game_ + i, game.random_from);
  return random_action(steps_[i], same_each_move);
}

void Actor::step_games() {
  const PhaseScope scope(Phase::environment);
  call_environment([&] { planner_.with_games([&] { environment_->step(actions_, steps_); }); });
  for (int i = 0; i < std::ssize(games_); ++i) {
    if (!moved_[i]) {
      histories_[i].clear();
      histories_[i].push(steps_[i].frame, kNoAction);
      continue;
    }
    const Outcome& outcome = steps_[i].outcome;
    Episode& piece = pieces_[i].back();
    if (values_each_player_) {
      piece.add_rewards(players_, outcome);
    } else {
      const float reward = outcome.reward(piece.moves.back().player);
      piece.add_rewards(players_,
                        settings_.reward_offset.net(reward, games_[i].moves, outcome.terminated));
    }
    piece.moves.back().chance = static_cast<uint16_t>(outcome.chance);
    histories_[i].push(steps_[i].frame, actions_[i]);
    const int64_t moves = ++games_[i].moves;
    const ActorSettings& actor = settings_.actor;
    // A resume may have lowered a limit below the length of an episode in progress.
    const auto reached = [moves](int limit) { return limit > 0 && moves >= limit; };
    const bool truncated = outcome.truncated || reached(settings_.env_max_steps) ||
                           reached(actor.max_steps) ||
                           (actor.is_short(first_game_ + i) && reached(actor.short_episode_steps));
    if (truncated) piece.ending = Ending::truncated;
    if (outcome.terminated) piece.ending = Ending::terminated;
    if (piece.ending != Ending::open && keeps_last_frames_)
      append_compressed(steps_[i].frame, piece.last_frame);
    if (piece.ending == Ending::truncated) planner_.add(histories_[i], steps_[i].legal);
  }
}

void Actor::finish_episodes() {
  const float* last_value = planner_.network_values().data();
  const PhaseScope scope(Phase::environment);
  for (int i = 0; i < std::ssize(games_); ++i) {
    if (!moved_[i]) continue;
    Episode& piece = pieces_[i].back();
    if (piece.ending == Ending::truncated) {
      piece.final_value = *last_value;
      if (values_each_player_) piece.final_values.assign(last_value, last_value + players_);
      last_value += values_each_player_ ? players_ : 1;
      piece.final_player = static_cast<uint8_t>(steps_[i].player);
    }
    if (piece.ending != Ending::open) start_episode(i);
  }
}

void Actor::save(std::vector<StoredGame>& games, bool with_environment) const {
  const PhaseScope scope(Phase::checkpoint);
  for (int i = 0; i < std::ssize(games_); ++i) {
    const std::optional<std::string> state =
        with_environment ? environment_->save(i) : std::nullopt;
    games.push_back({.saved = true,
                     .episode = games_[i].episode,
                     .moves_ever = games_[i].moves_ever,
                     .moves = games_[i].moves,
                     .random_from = games_[i].random_from,
                     .random_until = games_[i].random_until,
                     .frame = steps_[i].frame,
                     .legal = steps_[i].legal,
                     .player = steps_[i].player,
                     .starting = steps_[i].starting,
                     .history = histories_[i].save(),
                     .has_state = state.has_value(),
                     .state = state.value_or("")});
  }
}

void Actor::restore_position(int i, const StoredGame& game) {
  TimeStep& step = steps_[i];
  require_stored(game.frame.size() == step.frame.size() && game.legal.size() == step.legal.size() &&
                     game.player >= 0 && game.player < players_ && is_count(game.episode) &&
                     is_count(game.moves_ever) && is_count(game.moves),
                 "a game");
  games_[i] = {game.episode, game.moves_ever, game.moves, game.random_from, game.random_until};
  step.frame = game.frame;
  step.legal = game.legal;
  step.player = game.player;
  step.starting = game.starting;
  histories_[i].restore(game.history);
}

void Actor::restore(std::span<const StoredGame>& games, int64_t env_steps, std::string& restarted) {
  for (int i = 0; i < std::ssize(games_); ++i, games = games.subspan(1)) {
    const StoredGame& game = games[0];
    if (game.saved) {
      restore_position(i, game);
    } else {
      // This game's rank had died. The game cannot have played `env_steps` episodes or moves, so
      // counting on from there repeats no random seed.
      games_[i] = {env_steps + 1, env_steps};
    }
    const bool restored = game.saved && game.has_state && environment_->restore(i, game.state);
    restarted += static_cast<char>(!restored);
    if (!restored) start_episode(i);
  }
}

Actors::Actors(const SelfPlaySettings& settings, const EnvironmentSource& source,
               const PlannerSetup& setup, GameRange range, int count, ThreadPool& pool) {
  const int64_t games = range.count;
  const int64_t groups = (games + source.group - 1) / source.group;
  const auto first_of = [&](int actor) {
    return static_cast<int>(std::min(groups * actor / count * source.group, games));
  };
  actors_.reserve(count);
  for (int i = 0; i < count; ++i)
    actors_.emplace_back(settings, source.spaces, setup, range.first + first_of(i),
                         first_of(i + 1) - first_of(i));
  pool.for_each(count, [&](int i) { actors_[i].start(source); });
}

int Actors::count_for(const SelfPlaySettings& settings, const EnvironmentSource& source, int games,
                      bool beside_learner) {
  constexpr int kMinGamesPerActor = 6;
  constexpr int kMaxGamesPerActor = 96;
  const int threads = settings.compute.thread_count();
  const int max_actors = std::min((games + source.group - 1) / source.group,
                                  source.max_batches > 0 ? source.max_batches : games);
  if (settings.compute.actors_have_own_threads()) return 1;
  // A GPU needs large batches, and at least two, so that its work overlaps the tree search.
  if (settings.compute.acts_with_torch())
    return std::min({max_actors, std::max(threads - 1, 2), kMaxEvaluatorsOnCard});
  const int needed = (games + threads * kMaxGamesPerActor - 1) / (threads * kMaxGamesPerActor);
  const int for_balance =
      beside_learner && threads > 1 ? std::min(games / (threads * kMinGamesPerActor), 3) : 1;
  const int actors_per_thread = std::max(needed, for_balance);
  return std::min(threads * actors_per_thread, max_actors);
}

}  // namespace muzero
