#include "env/opponents.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numbers>
#include <unordered_map>

#include "core/text.h"
#include "env/chance.h"

namespace muzero {
namespace {

/// Each player's sum of rewards.
struct Scores : std::array<double, kMostPlayers> {
  void add(const Outcome& outcome) {
    for (int player = 0; player < kMostPlayers; ++player) (*this)[player] += outcome.reward(player);
  }
};

std::unique_ptr<Game> clone_game(const Environment& environment, int game, const TimeStep& step) {
  if (!step.action_vector.empty())
    throw InputError("this opponent needs a game whose actions are single numbers: use random");
  std::unique_ptr<Game> copy = environment.clone(game);
  if (!copy) throw InputError("this opponent needs an environment whose games can be copied");
  return copy;
}

void fill_legal_mask(const Game& game, std::vector<uint8_t>& legal) {
  std::ranges::fill(legal, 1);
  game.mask(legal);
}

/// UCT with one random rollout for each new node. Each player seeks its own score.
class Uct {
 public:
  Uct(const Game& root, const TimeStep& step, Random& random)
      : root_(root),
        random_(random),
        chance_random_(Random(random).next(), Stream::game_copies),
        hasher_(step.frame.size(), step.legal.size()),
        legal_(step.legal.size()),
        nodes_(1) {}

  int best_move(int rollouts, const StopSignal* stop) {
    for (int i = 0; i < rollouts; ++i) {
      if (stop != nullptr) stop->check();
      const std::unique_ptr<Game> game = root_.clone();
      stochastic_ = game->reseed(chance_random_.next());
      step_together(root_, [&] { visit(0, *game); });
    }
    const auto rank = [&](int child) {
      return std::pair(nodes_[child].visits, nodes_[child].total_score);
    };
    return nodes_[std::ranges::max(nodes_[0].children, {}, rank)].action;
  }

 private:
  /// An action, with its statistics over all its outcomes. In a deterministic game the same node
  /// also stands for the next position.
  struct Node {
    int action = kNoAction;
    int visits = 0;
    double total_score = 0;  // for the player who took the action
    std::vector<int> children = {};
  };

  Scores visit(int node, Game& game) {
    const int mover = game.player();
    const int child = choose_child(node, game);
    const Outcome outcome = game.step(nodes_[child].action);
    Scores scores{};
    if (!outcome.ended()) {
      const auto [position, is_new] = position_after(child, game, outcome);
      scores = is_new ? roll_out(game) : visit(position, game);
    }
    scores.add(outcome);
    ++nodes_[child].visits;
    nodes_[child].total_score += scores[mover];
    return scores;
  }

  struct Position {
    int node;
    bool is_new;
  };

  Position position_after(int child, const Game& game, const Outcome& outcome) {
    if (!stochastic_) return {child, nodes_[child].visits == 0};
    const auto [entry, is_new] =
        outcomes_.try_emplace({child, hasher_.of(game, outcome)}, static_cast<int>(nodes_.size()));
    if (is_new) nodes_.emplace_back();
    return {entry->second, is_new};
  }

  int choose_child(int node, const Game& game) {
    fill_legal_mask(game, legal_);
    int visits = 0;
    for (const int child : nodes_[node].children) {
      legal_[nodes_[child].action] = 0;
      visits += nodes_[child].visits;
    }
    if (std::ranges::max(legal_) != 0) {
      nodes_[node].children.push_back(static_cast<int>(nodes_.size()));
      nodes_.push_back({random_legal_action(legal_, random_)});
      return nodes_[node].children.back();
    }
    return std::ranges::max(nodes_[node].children, {}, [&](int child) {
      const Node& tried = nodes_[child];
      return tried.total_score / tried.visits +
             std::numbers::sqrt2 * std::sqrt(std::log(visits) / tried.visits);
    });
  }

  Scores roll_out(Game& game) {
    Scores scores{};
    constexpr int kMaxRolloutMoves = 10'000;  // a game need not end under random play
    Outcome outcome;
    for (int move = 0; move < kMaxRolloutMoves && !outcome.ended(); ++move) {
      fill_legal_mask(game, legal_);
      outcome = game.step(random_legal_action(legal_, random_));
      scores.add(outcome);
    }
    return scores;
  }

  const Game& root_;
  Random& random_;
  Random chance_random_;
  bool stochastic_ = false;
  OutcomeHasher hasher_;
  std::vector<uint8_t> legal_;
  std::vector<Node> nodes_;
  std::map<std::pair<int, uint64_t>, int> outcomes_;  // by the action's node and the position's key
};

/// Solves the game by a memoised search in which each player takes its own best score, which is
/// minimax in a zero-sum game. It picks at random among the best moves.
class PerfectOpponent {
 public:
  int operator()(const Environment& environment, int game, const TimeStep& step, Random& random) {
    const std::vector<Scores> values =
        action_values(*clone_game(environment, game, step), step.legal.size());
    const double best = best_for(step.player, values)[step.player];
    std::vector<uint8_t> is_best(values.size());
    for (size_t i = 0; i < values.size(); ++i) is_best[i] = values[i][step.player] == best ? 1 : 0;
    return random_legal_action(is_best, random);
  }

 private:
  static constexpr size_t kMaxPositions = 100'000;
  static constexpr int kMaxDepth = 1000;

  static Scores best_for(int player, const std::vector<Scores>& values) {
    return std::ranges::max(values, {}, [&](const Scores& scores) { return scores[player]; });
  }

  std::vector<Scores> action_values(const Game& game, size_t actions) {
    std::vector<uint8_t> legal(actions);
    fill_legal_mask(game, legal);
    Scores illegal{};
    illegal.fill(-INFINITY);
    std::vector<Scores> values(actions, illegal);
    for (size_t action = 0; action < actions; ++action) {
      if (legal[action] == 0) continue;
      const auto [next, outcome, varies] =
          sample_step(game, static_cast<int>(action), chance_random_);
      if (varies)
        throw InputError("the opponent 'perfect' solves only games with no luck: use mcts:N here");
      values[action] = outcome.ended() ? Scores{} : value(*next, actions);
      values[action].add(outcome);
    }
    return values;
  }

  Scores value(const Game& game, size_t actions) {
    const GameAdapter* adapter = adapter_of(game);
    const std::optional<std::string> position =
        adapter != nullptr ? adapter->position() : game.save();
    if (!position || solved_.size() > kMaxPositions) {
      throw InputError(fmt::format(
          "the opponent 'perfect' solves games of at most {} positions: use mcts:N here",
          with_commas(kMaxPositions)));
    }
    if (const auto known = solved_.find(*position); known != solved_.end()) return known->second;
    if (++depth_ > kMaxDepth)
      throw InputError("the opponent 'perfect' needs a game that must end soon: use mcts:N here");
    const Scores best = best_for(game.player(), action_values(game, actions));
    --depth_;
    solved_[*position] = best;
    return best;
  }

  std::unordered_map<std::string, Scores> solved_;
  Random chance_random_;
  int depth_ = 0;
};

}  // namespace

Opponent scripted_opponent(const std::string& name, const StopSignal* stop) {
  if (name == "random") {
    return [](const Environment&, int, TimeStep& step, Random& random) {
      return random_action(step, random);
    };
  }
  if (name == "perfect") return PerfectOpponent();
  if (name != "mcts" && !name.starts_with("mcts:")) return nullptr;

  constexpr int kMaxRollouts = 10'000'000;
  const char* end = name.data() + name.size();
  int rollouts = 0;
  if (name == "mcts" || std::from_chars(name.data() + 5, end, rollouts).ptr != end ||
      rollouts < 1 || rollouts > kMaxRollouts) {
    throw InputError(fmt::format("the opponent '{}' needs from 1 to {} rollouts, as in mcts:100",
                                 name, with_commas(kMaxRollouts)));
  }
  return [rollouts, stop](const Environment& environment, int game, const TimeStep& step,
                          Random& random) {
    return Uct(*clone_game(environment, game, step), step, random).best_move(rollouts, stop);
  };
}

}  // namespace muzero
