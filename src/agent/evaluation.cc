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

/// Two agents without noise would play the same game again and again.
constexpr int kOpeningMoves = 2;
constexpr int kMostGamesAtOnce = 48;
constexpr int kMovesBeforeWarning = 5000;

/// What the tables share.
struct Scoreboard {
  explicit Scoreboard(int episodes)
      : result{std::vector<double>(episodes), std::vector<int>(episodes)}, hashes(episodes) {}

  Evaluation result;
  std::vector<uint64_t> hashes;
  std::atomic<int> next_episode = 0;
  std::atomic<int> cut = 0;
  /// Set once an episode has ended, or the user has been told that none has.
  std::atomic<bool> wait_explained = false;
};

/// One thread's games. Each takes the next episode that nobody has started, and an episode
/// depends on its number alone.
class Table {
 public:
  Table(const PlannerSetup& setup, const EnvironmentSource& source,
        const EvaluationOptions& options, int games)
      : source_(source),
        options_(options),
        longest_(options.max_steps > 0 ? options.max_steps : options.longest_episode),
        scripted_(options.scripted),
        games_(games),
        steps_(games, TimeStep(source.spaces)),
        actions_(games) {
    for (const PlannerSetup* seated : {&setup, options.rival}) {
      if (seated == nullptr) continue;
      sides_.push_back({Planner({seated->spec, seated->model, seated->search, options.stop}, games),
                        std::vector(games, FrameHistory(seated->spec.input))});
    }
  }

  void open() {
    environment_ = source_.make(static_cast<int>(games_.size()), Purpose::evaluation);
    if (options_.watcher) environment_->prepare_to_show();
  }

  void play(Scoreboard& board) {
    for (int i = 0; i < std::ssize(games_); ++i) start(i, board.next_episode++);
    while (std::ranges::any_of(games_, &Progress::playing)) {
      if (options_.cancelled && options_.cancelled()) return;
      choose_actions();
      const PhaseScope scope(Phase::environment);
      environment_->step(actions_, steps_);
      for (int i = 0; i < std::ssize(games_); ++i) {
        Progress& game = games_[i];
        if (!game.playing) continue;
        if (std::exchange(game.starting, false)) {
          see_first_frame(i);
          continue;
        }
        if (options_.watcher) options_.watcher(*environment_, i);
        game.total += steps_[i].outcome.rewards[game.seat];
        for (Side& side : sides_) side.histories[i].push(steps_[i].frame, actions_[i]);
        game.hash = extend_hash(
            extend_hash(game.hash + actions_[i], bytes_of(steps_[i].action_vector)), steps_[i]);
        if (++game.moves == kMovesBeforeWarning) explain_wait(board);
        if (game.moves == longest_ || steps_[i].outcome.ended()) finish(i, board);
      }
    }
  }

 private:
  struct Progress {
    bool playing = false;
    int episode = 0;
    int seat = 0;
    int moves = 0;
    double total = 0;
    bool starting = false;
    uint64_t seed = 0;
    uint64_t hash = 0;  // of all that has happened
  };
  struct Side {
    Planner planner;
    std::vector<FrameHistory> histories;
    std::vector<int> waiting = {};
  };

  void start(int i, int episode) {
    games_[i] = {episode < options_.episodes, episode, episode % source_.spaces.players};
    if (!games_[i].playing) return;
    games_[i].seed = episode_seed(episode, source_, options_.seed);
    environment_->reset(i, games_[i].seed, steps_[i]);
    games_[i].starting = steps_[i].starting;
    see_first_frame(i);
  }

  void finish(int i, Scoreboard& board) {
    const Progress& game = games_[i];
    board.result.returns[game.episode] = game.total;
    board.result.lengths[game.episode] = game.moves;
    board.hashes[game.episode] = game.hash;
    board.cut += steps_[i].outcome.ended() ? 0 : 1;
    board.wait_explained = true;
    record_counter("episode_return", game.total);
    start(i, board.next_episode++);
  }

  void explain_wait(Scoreboard& board) const {
    if (longest_ < 4 * kMovesBeforeWarning || board.wait_explained.exchange(true)) return;
    options_.warn(
        fmt::format("no episode of the evaluation has ended after {} steps, and each may take {}. "
                    "If they never end, set a lower env.max_steps",
                    with_commas(kMovesBeforeWarning), with_commas(longest_)));
  }

  void see_first_frame(int i) {
    games_[i].hash = extend_hash(games_[i].seat, steps_[i]);
    if (options_.watcher && !games_[i].starting) options_.watcher(*environment_, i);
    for (Side& side : sides_) {
      side.histories[i].clear();
      side.histories[i].push(steps_[i].frame, kNoAction);
    }
  }

  void choose_actions() {
    for (int i = 0; i < std::ssize(games_); ++i) {
      const Progress& game = games_[i];
      const bool agents_turn = steps_[i].player == game.seat;
      if (!game.playing) {
        actions_[i] = kNoAction;
      } else if (options_.rival != nullptr && game.moves < kOpeningMoves) {
        // Each opening is played from both seats.
        Random random(options_.seed, Stream::evaluation_move, game.episode / 2, game.moves);
        actions_[i] = random_legal_action(steps_[i].legal, random);
      } else if (agents_turn || options_.rival != nullptr) {
        Side& side = sides_[agents_turn ? 0 : 1];
        side.planner.add(side.histories[i], steps_[i], *environment_, i,
                         Random(game.seed, Stream::game_copies, game.moves));
        side.waiting.push_back(i);
      } else {
        const PhaseScope scope(Phase::environment);
        Random random(options_.seed, Stream::evaluation_move, game.episode, game.moves);
        actions_[i] = scripted_(*environment_, i, steps_[i], random);
      }
    }
    for (Side& side : sides_) {
      const std::span<const SearchResult> results = side.planner.search();
      for (size_t row = 0; row < results.size(); ++row)
        actions_[side.waiting[row]] =
            action_of(results[row], results[row].action, steps_[side.waiting[row]].action_vector);
      side.waiting.clear();
    }
  }

  const EnvironmentSource& source_;
  const EvaluationOptions& options_;
  int longest_;
  Opponent scripted_;
  std::unique_ptr<Environment> environment_;
  std::vector<Progress> games_;
  std::vector<TimeStep> steps_;
  std::vector<int> actions_;
  std::vector<Side> sides_;  // the agent, and then any rival
};

std::vector<Table> open_tables(const PlannerSetup& setup, const EnvironmentSource& source,
                               const EvaluationOptions& options, ThreadPool& pool) {
  const auto open = [&](int count, int games) {
    std::vector<Table> tables;
    tables.reserve(count);
    for (int i = 0; i < count; ++i) tables.emplace_back(setup, source, options, games);
    pool.for_each(count, [&](int i) { tables[i].open(); });
    return tables;
  };
  const int count = std::min(pool.size(), options.episodes);
  try {
    return open(count, std::min((options.episodes + count - 1) / count, kMostGamesAtOnce));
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
  return static_cast<int>(std::ranges::count_if(returns, [](double total) { return total > 0; }));
}

int Evaluation::losses() const {
  return static_cast<int>(std::ranges::count_if(returns, [](double total) { return total < 0; }));
}

std::optional<Evaluation> evaluate(const PlannerSetup& setup, const EnvironmentSource& source,
                                   const EvaluationOptions& options, ThreadPool& pool) {
  Scoreboard board(options.episodes);
  try {
    std::vector<Table> tables = open_tables(setup, source, options, pool);
    pool.for_each(static_cast<int>(tables.size()), [&](int i) { tables[i].play(board); });
  } catch (const Cancelled&) {
    return std::nullopt;
  }
  Evaluation result = std::move(board.result);
  if (std::ranges::count(result.lengths, 0) > 0) return std::nullopt;
  result.distinct = static_cast<int>(std::set(board.hashes.begin(), board.hashes.end()).size());
  result.cut = board.cut;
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
