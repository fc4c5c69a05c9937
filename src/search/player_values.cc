#include "search/player_values.h"

namespace muzero {

void PlayerValues::plant(std::span<const float> values) {
  std::ranges::copy(values, nodes_[0].network_values.begin());
  std::ranges::fill(root_sums_, 0.0F);
}

void PlayerValues::back_up(Tree& tree, const Tree::Step* path, int depth, int leaf) {
  PerPlayer returns = nodes_[leaf].network_values;
  tree.visit_leaf(leaf);
  for (int node = leaf; depth-- > 0; node = path[depth].node) {
    returns = nodes_[node].arrival.returns_before(returns, players_);
    tree.visit_edge(path[depth], returns[0]);
  }
  float* sums = &root_sums_[static_cast<size_t>(tree.action(path[0])) * players_];
  for (int seat = 0; seat < players_; ++seat) sums[seat] += returns[seat];
}

void PlayerValues::summarize(SearchResult& result) const {
  result.player_values.assign(players_, 0);
  result.player_q.resize(root_sums_.size());
  for (size_t at = 0; at < root_sums_.size(); ++at) {
    const size_t action = at / players_, seat = at % players_;
    const auto visits = static_cast<float>(result.visits[action]);
    result.player_q[at] = visits > 0 ? root_sums_[at] / visits : nodes_[0].network_values[seat];
    result.player_values[seat] += result.policy[action] * result.player_q[at];
  }
  result.player_values[0] = result.target_value;
}

}  // namespace muzero
