#include "env/opponents.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero {
namespace {

std::unique_ptr<Game> copy_of(const Environment& environment, int game) {
  std::unique_ptr<Game> copy = environment.clone(game);
  if (!copy) throw InputError("this opponent needs an environment whose games can be copied");
  return copy;
}

void find_legal(const Game& game, std::vector<uint8_t>& legal) {
  std::ranges::fill(legal, 1);
  game.mask(legal);
}

/// UCT with one random rollout for each new node. Scores are the first player's.
class Uct {
 public:
  Uct(const Game& root, size_t actions, Random& random)
      : root_(root), random_(random), legal_(actions), nodes_(1) {}

  int best_move(int rollouts) {
    for (int i = 0; i < rollouts; ++i) visit(0, *root_.clone());
    const auto rank = [&](int child) { return std::pair(nodes_[child].visits, nodes_[child].won); };
    return nodes_[std::ranges::max(nodes_[0].children, {}, rank)].action;
  }

 private:
  struct Node {
    int action = kNoAction;
    int visits = 0;
    double won = 0;  // by the player who moved here
    std::vector<int> children = {};
  };

  double visit(int node, Game& game) {
    const double side = game.player() == 0 ? 1 : -1;
    const int child = choose_child(node, game);
    const Outcome outcome = game.step(nodes_[child].action);
    double score = outcome.rewards[0];
    if (!outcome.ended()) score += nodes_[child].visits == 0 ? roll_out(game) : visit(child, game);
    ++nodes_[child].visits;
    nodes_[child].won += side * score;
    return score;
  }

  int choose_child(int node, const Game& game) {
    find_legal(game, legal_);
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
      return tried.won / tried.visits +
             std::numbers::sqrt2 * std::sqrt(std::log(visits) / tried.visits);
    });
  }

  double roll_out(Game& game) {
    double score = 0;
    for (Outcome outcome; !outcome.ended(); score += outcome.rewards[0]) {
      find_legal(game, legal_);
      outcome = game.step(random_legal_action(legal_, random_));
    }
    return score;
  }

  const Game& root_;
  Random& random_;
  std::vector<uint8_t> legal_;
  std::vector<Node> nodes_;
};

/// Solves the game outright, and picks at random among the best moves.
class Perfect {
 public:
  int operator()(const Environment& environment, int game, const TimeStep& step, Random& random) {
    const std::vector<float> values = action_values(*copy_of(environment, game), step.legal.size());
    const float best = std::ranges::max(values);
    std::vector<uint8_t> is_best(values.size());
    for (size_t i = 0; i < values.size(); ++i) is_best[i] = values[i] == best ? 1 : 0;
    return random_legal_action(is_best, random);
  }

 private:
  static constexpr size_t kMostPositions = 100'000;

  std::vector<float> action_values(const Game& game, size_t actions) {
    std::vector<uint8_t> legal(actions);
    find_legal(game, legal);
    std::vector<float> values(actions, -INFINITY);
    for (size_t action = 0; action < actions; ++action) {
      if (legal[action] == 0) continue;
      const std::unique_ptr<Game> next = game.clone();
      const Outcome outcome = next->step(static_cast<int>(action));
      values[action] = outcome.rewards[game.player()];
      if (outcome.ended()) continue;
      values[action] += (next->player() == game.player() ? 1.0F : -1.0F) * value(*next, actions);
    }
    return values;
  }

  float value(const Game& game, size_t actions) {
    const std::optional<std::string> position = game.save();
    if (!position || solved_.size() > kMostPositions) {
      throw InputError(concat("the opponent 'perfect' solves games of at most ",
                              with_commas(kMostPositions), " positions: use mcts:N here"));
    }
    if (const auto known = solved_.find(*position); known != solved_.end()) return known->second;
    const float best = std::ranges::max(action_values(game, actions));
    solved_[*position] = best;
    return best;
  }

  std::unordered_map<std::string, float> solved_;
};

}  // namespace

Opponent scripted_opponent(const std::string& name) {
  if (name == "random") {
    return [](const Environment&, int, const TimeStep& step, Random& random) {
      return random_legal_action(step.legal, random);
    };
  }
  if (name == "perfect") return Perfect();
  if (name != "mcts" && !name.starts_with("mcts:")) return nullptr;

  constexpr int kMostRollouts = 10'000'000;
  const char* end = name.data() + name.size();
  int rollouts = 0;
  if (name == "mcts" || std::from_chars(name.data() + 5, end, rollouts).ptr != end ||
      rollouts < 1 || rollouts > kMostRollouts) {
    throw InputError(concat("the opponent '", name, "' needs from 1 to ",
                            with_commas(kMostRollouts), " rollouts, as in mcts:100"));
  }
  return
      [rollouts](const Environment& environment, int game, const TimeStep& step, Random& random) {
        return Uct(*copy_of(environment, game), step.legal.size(), random).best_move(rollouts);
      };
}

}  // namespace muzero
