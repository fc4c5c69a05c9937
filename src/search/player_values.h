#pragma once

#include "search/tree.h"

namespace muzero {

/// The part of a tree that backs up a value for each player. The tree's own edges get the Q of the
/// player who chooses among them, so each player seeks its own return (maxⁿ).
class PlayerValues {
 public:
  PlayerValues(int players, int nodes, int actions)
      : players_(players), nodes_(nodes), root_sums_(static_cast<size_t>(actions) * players) {}

  void plant(std::span<const float> values);
  void expand(int node, const Predictions& leaves, size_t row) {
    nodes_[node] = {leaves.transition(row), leaves.leaf_values(row)};
  }
  void set_rewards(int node, const PerPlayer& rewards) { nodes_[node].arrival.rewards = rewards; }
  void back_up(Tree& tree, const Tree::Step* path, int depth, int leaf);
  /// Fills player_values and player_q. The result's other fields must be filled already.
  void summarize(SearchResult& result) const;

 private:
  struct Node {
    PlayerTransition arrival;
    PerPlayer network_values;
  };

  int players_;
  std::vector<Node> nodes_;
  std::vector<float> root_sums_;  // of returns, by action and player
};

}  // namespace muzero
