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

std::unique_ptr<Game> clone_game(const Environment& environment, int game) {
  std::unique_ptr<Game> copy = environment.clone(game);
  if (!copy) throw InputError("this opponent needs an environment whose games can be copied");
  return copy;
}

void fill_legal_mask(const Game& game, std::vector<uint8_t>& legal) {
  std::ranges::fill(legal, 1);
  game.mask(legal);
}

/// UCT with one random rollout for each new node. Scores are the first player's.
class Uct {
 public:
  Uct(const Game& root, const TimeStep& step, Random& random)
      : root_(root),
        random_(random),
        chance_random_(Random(random).next(), Stream::game_copies),
        keys_(step.frame.size(), step.legal.size()),
        legal_(step.legal.size()),
        nodes_(1) {}

  int best_move(int rollouts, const StopSignal* stop) {
    for (int i = 0; i < rollouts; ++i) {
      if (stop != nullptr) stop->check();
      const std::unique_ptr<Game> game = root_.clone();
      stochastic_ = game->reseed(chance_random_.next());
      visit(0, *game);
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

  double visit(int node, Game& game) {
    const double sign = game.player() == 0 ? 1 : -1;
    const int child = choose_child(node, game);
    const Outcome outcome = game.step(nodes_[child].action);
    double score = outcome.rewards[0];
    if (!outcome.ended()) {
      const auto [position, is_new] = position_after(child, game, outcome);
      score += is_new ? roll_out(game) : visit(position, game);
    }
    ++nodes_[child].visits;
    nodes_[child].total_score += sign * score;
    return score;
  }

  struct Position {
    int node;
    bool is_new;
  };

  Position position_after(int child, const Game& game, const Outcome& outcome) {
    if (!stochastic_) return {child, nodes_[child].visits == 0};
    const auto [entry, is_new] =
        outcomes_.try_emplace({child, keys_.of(game, outcome)}, static_cast<int>(nodes_.size()));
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

  double roll_out(Game& game) {
    double score = 0;
    constexpr int kMaxRolloutMoves = 10'000;  // a game need not end under random play
    Outcome outcome;
    for (int move = 0; move < kMaxRolloutMoves && !outcome.ended(); ++move) {
      fill_legal_mask(game, legal_);
      outcome = game.step(random_legal_action(legal_, random_));
      score += outcome.rewards[0];
    }
    return score;
  }

  const Game& root_;
  Random& random_;
  Random chance_random_;
  bool stochastic_ = false;
  OutcomeHasher keys_;
  std::vector<uint8_t> legal_;
  std::vector<Node> nodes_;
  std::map<std::pair<int, uint64_t>, int> outcomes_;  // by the action's node and the position's key
};

/// Solves the game by memoised minimax, and picks at random among the best moves.
class PerfectOpponent {
 public:
  int operator()(const Environment& environment, int game, const TimeStep& step, Random& random) {
    const std::vector<float> values =
        action_values(*clone_game(environment, game), step.legal.size());
    const float best = std::ranges::max(values);
    std::vector<uint8_t> is_best(values.size());
    for (size_t i = 0; i < values.size(); ++i) is_best[i] = values[i] == best ? 1 : 0;
    return random_legal_action(is_best, random);
  }

 private:
  static constexpr size_t kMaxPositions = 100'000;
  static constexpr int kMaxDepth = 1000;

  std::vector<float> action_values(const Game& game, size_t actions) {
    std::vector<uint8_t> legal(actions);
    fill_legal_mask(game, legal);
    std::vector<float> values(actions, -INFINITY);
    for (size_t action = 0; action < actions; ++action) {
      if (legal[action] == 0) continue;
      const auto [next, outcome, varies] =
          sample_step(game, static_cast<int>(action), chance_random_);
      if (varies)
        throw InputError("the opponent 'perfect' solves only games with no luck: use mcts:N here");
      values[action] = outcome.rewards[game.player()];
      if (outcome.ended()) continue;
      values[action] += (next->player() == game.player() ? 1.0F : -1.0F) * value(*next, actions);
    }
    return values;
  }

  float value(const Game& game, size_t actions) {
    const std::optional<std::string> position = game.save();
    if (!position || solved_.size() > kMaxPositions) {
      throw InputError(fmt::format(
          "the opponent 'perfect' solves games of at most {} positions: use mcts:N here",
          with_commas(kMaxPositions)));
    }
    if (const auto known = solved_.find(*position); known != solved_.end()) return known->second;
    if (++depth_ > kMaxDepth)
      throw InputError("the opponent 'perfect' needs a game that must end soon: use mcts:N here");
    const float best = std::ranges::max(action_values(game, actions));
    --depth_;
    solved_[*position] = best;
    return best;
  }

  std::unordered_map<std::string, float> solved_;
  Random chance_random_;
  int depth_ = 0;
};

}  // namespace

Opponent scripted_opponent(const std::string& name, const StopSignal* stop) {
  if (name == "random") {
    return [](const Environment&, int, const TimeStep& step, Random& random) {
      return random_legal_action(step.legal, random);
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
    return Uct(*clone_game(environment, game), step, random).best_move(rollouts, stop);
  };
}

}  // namespace muzero
