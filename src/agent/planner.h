#pragma once

#include "agent/search_evaluator.h"
#include "env/environment.h"
#include "search/search.h"

namespace muzero {

/// The action that a root edge stands for. One that is a vector is written to `action_vector`, and
/// 0 is returned.
int action_of(std::span<const float> samples, int edge, std::span<float> action_vector);
inline int action_of(const SearchResult& result, int edge, std::span<float> action_vector) {
  return action_of(result.samples, edge, action_vector);
}

/// The action that a search chose, returned in the same way.
int chosen_action(const SearchResult& result, std::span<float> action_vector);

/// The root edge of a discrete action. It is past the last edge if the action was not sampled.
size_t edge_of(std::span<const float> samples, int action);

/// A copy of `rules`, set to the position that a frame shows. It is null if `rules` is null or
/// cannot be set up from a frame.
std::unique_ptr<Game> game_at(std::span<const uint8_t> frame, const Game* rules);

/// Collects a batch of positions, runs the network on them and searches them, all on one thread.
class Planner {
 public:
  Planner(const PlannerSetup& setup, int capacity);

  /// Adds a position to the next batch.
  void add(const FrameHistory& history, std::span<const uint8_t> legal);
  /// Adds a position of a running game. A search with the real rules copies that game, and the
  /// copies take their random outcomes from `chance_random`.
  void add(const FrameHistory& history, const TimeStep& step, const Environment& environment,
           int game, Random chance_random);
  /// The same for a game that the caller has copied. It may be null unless the real rules are
  /// searched.
  void add(const FrameHistory& history, std::span<const uint8_t> legal, std::unique_ptr<Game> copy,
           Random chance_random);

  /// Runs work that copies or steps many games. For Python games it holds the interpreter's lock
  /// throughout: see GameAdapter::while_locked.
  void with_games(const std::function<void()>& work) const;

  /// Searches the positions that were added, and empties the batch. `noise` is empty for a search
  /// without exploration noise, or has a generator for each position.
  std::span<const SearchResult> search(std::span<Random> noise = {});
  /// Returns the network's values of those positions, with no search, and empties the batch.
  std::span<const float> network_values();

  /// Takes one action vector for each root of the last search, and returns its advantage for each
  /// player that has a value: the one-step return less the root's value target. It overwrites
  /// latent states of the trees, but leaves the results valid.
  std::vector<PerPlayer> advantages_of(std::span<const float> action_vectors);

  /// The edge to play after a search with noise.
  int choose_edge(const SearchResult& result, double temperature, Random& random) const {
    return sample_action(result, search_->samples_its_action() ? 0 : temperature, random);
  }

  /// A tree of the last search, and the actions that were sampled at one of its nodes, if any.
  std::vector<SearchNode> tree(int row) const { return search_->nodes(row); }
  std::span<const float> samples_at(const SearchNode& node) const {
    return evaluator_.sampled != nullptr ? evaluator_.sampled->samples_of(node.slot)
                                         : std::span<const float>();
  }

 private:
  const ModelSpec* spec_;
  int simulations_;
  SearchEvaluator evaluator_;
  std::unique_ptr<Search> search_;
  std::vector<float> inputs_;
  std::vector<uint8_t> legal_;
  Predictions roots_;
  std::vector<SearchResult> results_;
  int rows_ = 0;
};

}  // namespace muzero
