#include "agent/evaluation.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/timeline.h"
#include "core/trace.h"

namespace muzero {
namespace {

/// Two agents without noise would play the same game again and again.
constexpr int kOpeningMoves = 2;
constexpr int kMostGamesAtOnce = 48;

/// One thread's games. Each takes the next episode that nobody has started, and an episode
/// depends on its number alone.
class Table {
 public:
  Table(const Player& player, const EnvironmentSource& source, const EvaluationOptions& options,
        int games)
      : source_(source),
        options_(options),
        scripted_(options.scripted),
        games_(games),
        steps_(games, TimeStep(source.spaces)),
        actions_(games) {
    for (const Player* seated : {&player, options.rival}) {
      if (seated != nullptr)
        sides_.push_back(
            {Planner(*seated, games), std::vector(games, FrameHistory(seated->network.input))});
    }
  }

  void play(std::atomic<int>& next_episode, Evaluation& result) {
    environment_ = source_.make(static_cast<int>(games_.size()), Purpose::evaluation);
    if (options_.watcher) environment_->prepare_to_show();
    for (int i = 0; i < std::ssize(games_); ++i) start(i, next_episode++);
    while (std::ranges::any_of(games_, &Progress::playing)) {
      if (options_.cancelled && options_.cancelled()) return;
      choose_actions();
      const TraceScope scope(Phase::environment);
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
        if (++game.moves != options_.max_steps && !steps_[i].outcome.ended()) continue;
        result.returns[game.episode] = game.total;
        result.lengths[game.episode] = game.moves;
        record_counter("episode_return", game.total);
        start(i, next_episode++);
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
  };
  struct Side {
    Planner planner;
    std::vector<FrameHistory> histories;
    std::vector<int> waiting = {};
  };

  void start(int i, int episode) {
    games_[i] = {episode < options_.episodes, episode, episode % source_.spaces.players};
    if (!games_[i].playing) return;
    environment_->reset(i, episode_seed(episode, source_, options_.seed), steps_[i]);
    games_[i].starting = steps_[i].starting;
    see_first_frame(i);
  }

  void see_first_frame(int i) {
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
        side.planner.add(side.histories[i], steps_[i], *environment_, i);
        side.waiting.push_back(i);
      } else {
        const TraceScope scope(Phase::environment);
        Random random(options_.seed, Stream::evaluation_move, game.episode, game.moves);
        actions_[i] = scripted_(*environment_, i, steps_[i], random);
      }
    }
    for (Side& side : sides_) {
      const std::span<const SearchResult> results = side.planner.search();
      for (size_t row = 0; row < results.size(); ++row)
        actions_[side.waiting[row]] =
            action_of(results[row], results[row].action, steps_[side.waiting[row]].control);
      side.waiting.clear();
    }
  }

  const EnvironmentSource& source_;
  const EvaluationOptions& options_;
  Opponent scripted_;
  std::unique_ptr<Environment> environment_;
  std::vector<Progress> games_;
  std::vector<TimeStep> steps_;
  std::vector<int> actions_;
  std::vector<Side> sides_;  // the agent, and then any rival
};

}  // namespace

uint64_t episode_seed(int episode, const EnvironmentSource& source, uint64_t evaluation_seed) {
  return source.puzzles > 0 ? episode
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
  for (size_t i = 0; i < fewest_moves.size(); ++i)
    count += returns[i] > 0 && lengths[i] <= factor * fewest_moves[i] ? 1 : 0;
  return count / static_cast<double>(returns.size());
}

double Evaluation::mean_path_ratio() const {
  double sum = 0;
  for (size_t i = 0; i < fewest_moves.size(); ++i)
    sum += returns[i] > 0 ? static_cast<double>(lengths[i]) / fewest_moves[i] : 0;
  return sum / wins();
}

int Evaluation::wins() const {
  return static_cast<int>(std::ranges::count_if(returns, [](double total) { return total > 0; }));
}

int Evaluation::losses() const {
  return static_cast<int>(std::ranges::count_if(returns, [](double total) { return total < 0; }));
}

std::optional<Evaluation> evaluate(const Player& player, const EnvironmentSource& source,
                                   const EvaluationOptions& options, ThreadPool& pool) {
  const int count = std::min(pool.size(), options.episodes);
  const int games = std::min((options.episodes + count - 1) / count, kMostGamesAtOnce);
  std::vector<Table> tables;
  tables.reserve(count);
  for (int i = 0; i < count; ++i) tables.emplace_back(player, source, options, games);
  Evaluation result{std::vector<double>(options.episodes), std::vector<int>(options.episodes)};
  std::atomic<int> next_episode = 0;
  pool.for_each(count, [&](int i) { tables[i].play(next_episode, result); });
  if (std::ranges::count(result.lengths, 0) > 0) return std::nullopt;
  for (int i = 0; source.fewest_moves && i < options.episodes; ++i)
    result.fewest_moves.push_back(source.fewest_moves(episode_seed(i, source, options.seed)));
  return result;
}

}  // namespace muzero
