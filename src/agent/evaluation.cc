#include "agent/evaluation.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "core/text.h"
#include "core/timeline.h"
#include "core/trace.h"
#include "env/chance.h"

namespace muzero {
namespace {

/// A match between two agents opens with random moves, or else every game would be the same.
constexpr int kOpeningMoves = 2;
constexpr int kMaxGamesPerWorker = 48;
constexpr int kMovesBeforeWarning = 5000;

/// The results and counters that all workers write to.
struct SharedResults {
  explicit SharedResults(int episodes)
      : result{std::vector<double>(episodes), std::vector<int>(episodes)}, hashes(episodes) {
    result.best_other_returns.resize(episodes);
  }

  Evaluation result;
  std::vector<uint64_t> hashes;
  std::atomic<int> next_episode = 0;
  std::atomic<int> cut = 0;
  /// Set once an episode has ended, or the user has been told that none has.
  std::atomic<bool> skip_long_episode_warning = false;
};

/// Plays several games at once on one thread. A game that ends takes the next episode that has not
/// been started. An episode depends only on its number, so it does not matter who plays it.
class EvaluationWorker {
 public:
  EvaluationWorker(const PlannerSetup& setup, const EnvironmentSource& source,
                   const EvaluationOptions& options, int games, ThreadPool& pool)
      : source_(source),
        options_(options),
        step_limit_(options.max_steps > 0 ? options.max_steps : options.longest_episode),
        real_rules_(setup.spec.real_rules()),
        scripted_(options.scripted),
        games_(games),
        steps_(games, TimeStep(source.spaces)),
        actions_(games) {
    for (const PlannerSetup* contestant_setup : {&setup, options.rival}) {
      if (contestant_setup == nullptr) continue;
      contestants_.push_back({Planner({contestant_setup->spec, contestant_setup->model,
                                       contestant_setup->search, options.stop},
                                      games),
                              std::vector(games, FrameHistory(contestant_setup->spec.input))});
    }
    if (!options.move_budget.calls_for_long_search(real_rules_)) return;
    // A long search's batch size depends on its thread count. Without a time limit the result must
    // be reproducible, so the search gets a single thread.
    if (!options.move_budget.seconds) own_pool_ = std::make_unique<ThreadPool>(1);
    long_planner_ = std::make_unique<LongPlanner>(
        PlannerSetup{setup.spec, setup.model, setup.search, options.stop},
        own_pool_ ? *own_pool_ : pool);
  }

  void open_environment() {
    environment_ = source_.make(static_cast<int>(games_.size()), Purpose::evaluation);
    if (options_.watcher) environment_->prepare_to_show();
  }

  void play(SharedResults& shared) {
    for (int i = 0; i < std::ssize(games_); ++i) start(i, shared.next_episode++);
    while (std::ranges::any_of(games_, &GameInProgress::playing)) {
      if (options_.cancelled && options_.cancelled()) return;
      choose_actions();
      const PhaseScope scope(Phase::environment);
      log_actions();
      environment_->step(actions_, steps_);
      for (int i = 0; i < std::ssize(games_); ++i) {
        GameInProgress& game = games_[i];
        if (!game.playing) continue;
        if (std::exchange(game.starting, false)) {
          record_first_frame(i);
          continue;
        }
        if (options_.logs_episodes) game.log.back().step.outcome = steps_[i].outcome;
        if (options_.watcher) options_.watcher(*environment_, i);
        for (int player = 0; player < source_.spaces.players; ++player)
          game.returns[player] += steps_[i].outcome.reward(player);
        for (Contestant& contestant : contestants_)
          contestant.histories[i].push(steps_[i].frame, actions_[i]);
        game.hash = extend_hash(
            extend_hash(game.hash + actions_[i], bytes_of(steps_[i].action_vector)), steps_[i]);
        if (++game.moves == kMovesBeforeWarning) warn_of_long_episodes(shared);
        if (game.moves == step_limit_ || steps_[i].outcome.ended()) finish(i, shared);
      }
    }
  }

 private:
  struct GameInProgress {
    bool playing = false;
    int episode = 0;
    int seat = 0;
    int moves = 0;
    std::array<double, kMostPlayers> returns = {};  // by seat
    bool starting = false;
    uint64_t seed = 0;
    uint64_t hash = 0;  // of the episode so far, for counting distinct episodes
    LoggedEpisode log = {};
  };
  struct Contestant {
    Planner planner;
    std::vector<FrameHistory> histories;
    std::vector<int> pending_games = {};
  };

  void start(int i, int episode) {
    games_[i] = {episode < options_.episodes, episode, episode % source_.spaces.players};
    if (!games_[i].playing) return;
    games_[i].seed = episode_seed(episode, source_, options_.seed);
    environment_->reset(i, games_[i].seed, steps_[i]);
    games_[i].starting = steps_[i].starting;
    record_first_frame(i);
  }

  void finish(int i, SharedResults& shared) {
    GameInProgress& game = games_[i];
    if (options_.logs_episodes) {
      game.log.push_back({steps_[i], kNoAction});
      shared.result.log[game.episode] = std::move(game.log);
    }
    std::vector others(game.returns.begin(), game.returns.begin() + source_.spaces.players);
    others.erase(others.begin() + game.seat);
    shared.result.returns[game.episode] = game.returns[game.seat];
    shared.result.best_other_returns[game.episode] = others.empty() ? 0 : std::ranges::max(others);
    shared.result.lengths[game.episode] = game.moves;
    shared.hashes[game.episode] = game.hash;
    shared.cut += steps_[i].outcome.ended() ? 0 : 1;
    shared.skip_long_episode_warning = true;
    record_counter("episode_return", game.returns[game.seat]);
    start(i, shared.next_episode++);
  }

  void log_actions() {
    for (size_t i = 0; options_.logs_episodes && i < games_.size(); ++i) {
      if (games_[i].playing && !games_[i].starting)
        games_[i].log.push_back({steps_[i], actions_[i]});
    }
  }

  void warn_of_long_episodes(SharedResults& shared) const {
    if (step_limit_ < 4 * kMovesBeforeWarning || shared.skip_long_episode_warning.exchange(true))
      return;
    options_.warn(
        fmt::format("no episode of the evaluation has ended after {} steps, and each may take {}. "
                    "If they never end, set a lower env.max_steps",
                    with_commas(kMovesBeforeWarning), with_commas(step_limit_)));
  }

  void record_first_frame(int i) {
    games_[i].hash = extend_hash(games_[i].seat, steps_[i]);
    if (options_.watcher && !games_[i].starting) options_.watcher(*environment_, i);
    for (Contestant& contestant : contestants_) {
      contestant.histories[i].clear();
      contestant.histories[i].push(steps_[i].frame, kNoAction);
    }
  }

  SearchResult run_long_search(int i, Random chance_random) {
    const Budget budget{options_.move_budget.simulations, options_.move_budget.seconds};
    if (!budget.seconds) long_planner_->forget_tree();
    return long_planner_->plan(contestants_[0].histories[i], steps_[i].legal,
                               real_rules_ ? environment_->clone(i) : nullptr, chance_random,
                               budget);
  }

  void choose_actions() {
    for (int i = 0; i < std::ssize(games_); ++i) {
      const GameInProgress& game = games_[i];
      const bool agents_turn =
          steps_[i].player == game.seat || (!scripted_ && options_.rival == nullptr);
      const Random chance_random(game.seed, Stream::game_copies, game.moves);
      if (!game.playing) {
        actions_[i] = kNoAction;
      } else if (options_.rival != nullptr && game.moves < kOpeningMoves) {
        // Each opening is played from every seat.
        Random random(options_.seed, Stream::evaluation_move, game.episode / source_.spaces.players,
                      game.moves);
        actions_[i] = random_action(steps_[i], random);
      } else if (agents_turn && options_.at_random) {
        Random random(options_.seed, Stream::evaluation_move, game.episode, game.moves);
        actions_[i] = random_action(steps_[i], random);
      } else if (agents_turn && long_planner_) {
        actions_[i] = chosen_action(run_long_search(i, chance_random), steps_[i].action_vector);
      } else if (agents_turn || options_.rival != nullptr) {
        Contestant& contestant = contestants_[agents_turn ? 0 : 1];
        contestant.planner.add(contestant.histories[i], steps_[i], *environment_, i, chance_random);
        contestant.pending_games.push_back(i);
      } else {
        const PhaseScope scope(Phase::environment);
        Random random(options_.seed, Stream::evaluation_move, game.episode, game.moves);
        actions_[i] = scripted_(*environment_, i, steps_[i], random);
      }
    }
    for (Contestant& contestant : contestants_) {
      const std::span<const SearchResult> results = contestant.planner.search();
      for (size_t row = 0; row < results.size(); ++row)
        actions_[contestant.pending_games[row]] =
            chosen_action(results[row], steps_[contestant.pending_games[row]].action_vector);
      contestant.pending_games.clear();
    }
  }

  const EnvironmentSource& source_;
  const EvaluationOptions& options_;
  int step_limit_;
  bool real_rules_;
  Opponent scripted_;
  std::unique_ptr<Environment> environment_;
  std::vector<GameInProgress> games_;
  std::vector<TimeStep> steps_;
  std::vector<int> actions_;
  std::vector<Contestant> contestants_;  // the agent, and then any rival
  std::unique_ptr<ThreadPool> own_pool_;
  std::unique_ptr<LongPlanner> long_planner_;
};

std::vector<EvaluationWorker> make_workers(const PlannerSetup& setup,
                                           const EnvironmentSource& source,
                                           const EvaluationOptions& options, ThreadPool& pool) {
  const auto open = [&](int count, int games) {
    std::vector<EvaluationWorker> workers;
    workers.reserve(count);
    for (int i = 0; i < count; ++i) workers.emplace_back(setup, source, options, games, pool);
    pool.for_each(count, [&](int i) { workers[i].open_environment(); });
    return workers;
  };
  if (options.move_budget.seconds) return open(1, 1);
  const int count = std::min(pool.size(), options.episodes);
  const int most_games =
      options.move_budget.calls_for_long_search(setup.spec.real_rules()) ? 1 : kMaxGamesPerWorker;
  try {
    return open(count, std::min((options.episodes + count - 1) / count, most_games));
  } catch (const SingleInstance&) {
    return open(1, 1);
  }
}

}  // namespace

uint64_t episode_seed(int episode, const EnvironmentSource& source, uint64_t evaluation_seed) {
  return source.fixed_episode_count > 0
             ? episode
             : Random(evaluation_seed, Stream::evaluation_episode, episode).next();
}

double Evaluation::mean() const {
  return std::accumulate(returns.begin(), returns.end(), 0.0) / static_cast<double>(returns.size());
}

double Evaluation::deviation() const {
  const double centre = mean();
  double squares = 0;
  for (const double total : returns) squares += (total - centre) * (total - centre);
  return std::sqrt(squares / static_cast<double>(returns.size()));
}

double Evaluation::solved(double factor) const {
  double count = 0;
  for (size_t i = 0; i < shortest_path_length.size(); ++i)
    count += returns[i] > 0 && lengths[i] <= factor * shortest_path_length[i] ? 1 : 0;
  return count / static_cast<double>(returns.size());
}

double Evaluation::mean_path_ratio() const {
  double sum = 0;
  for (size_t i = 0; i < shortest_path_length.size(); ++i)
    sum += returns[i] > 0 ? static_cast<double>(lengths[i]) / shortest_path_length[i] : 0;
  return sum / wins();
}

int Evaluation::wins() const {
  return std::transform_reduce(returns.begin(), returns.end(), best_other_returns.begin(), 0,
                               std::plus(), std::greater());
}

int Evaluation::losses() const {
  return std::transform_reduce(returns.begin(), returns.end(), best_other_returns.begin(), 0,
                               std::plus(), std::less());
}

std::vector<Evaluation> Evaluation::by_seat() const {
  std::vector<Evaluation> seats(std::min<size_t>(players, returns.size()));
  for (size_t episode = 0; episode < returns.size(); ++episode) {
    Evaluation& seat = seats[episode % players];
    seat.returns.push_back(returns[episode]);
    seat.lengths.push_back(lengths[episode]);
    seat.best_other_returns.push_back(best_other_returns[episode]);
  }
  return seats;
}

std::optional<Evaluation> evaluate(const PlannerSetup& setup, const EnvironmentSource& source,
                                   const EvaluationOptions& options, ThreadPool& pool) {
  SharedResults shared(options.episodes);
  if (options.logs_episodes) shared.result.log.resize(options.episodes);
  try {
    std::vector<EvaluationWorker> workers = make_workers(setup, source, options, pool);
    pool.for_each(static_cast<int>(workers.size()), [&](int i) { workers[i].play(shared); });
  } catch (const Cancelled&) {
    return std::nullopt;
  }
  Evaluation result = std::move(shared.result);
  if (std::ranges::count(result.lengths, 0) > 0) return std::nullopt;
  result.distinct = static_cast<int>(std::set(shared.hashes.begin(), shared.hashes.end()).size());
  result.cut = shared.cut;
  result.players = source.spaces.players;
  if (options.max_steps == 0 && result.cut > 0) {
    options.warn(
        fmt::format("episodes that had not ended after {} steps were scored as they stood: "
                    "env.max_steps sets another limit",
                    with_commas(options.longest_episode)));
  }
  for (int i = 0; source.shortest_path_length && i < options.episodes; ++i)
    result.shortest_path_length.push_back(
        source.shortest_path_length(episode_seed(i, source, options.seed)));
  return result;
}

}  // namespace muzero
