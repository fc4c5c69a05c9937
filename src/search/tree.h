#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "search/lanes.h"
#include "search/search.h"

namespace muzero {

/// The prior of an edge that may not be taken. Any score built on it loses.
inline constexpr float kMasked = -1e30F;

/// Four edges of a node: one cache line, scored in one vector.
struct alignas(64) EdgeGroup {
  std::array<float, lanes::kCount> prior;
  std::array<float, lanes::kCount> q;
  std::array<float, lanes::kCount> visits;
  std::array<int, lanes::kCount> child;  // 0 until expanded, since the root is no one's child
};

struct TreeNode {
  float reward;    // of the edge that leads here
  float discount;  // of that edge too
  float network_value;
  float value_sum;
  int visits;            // its own expansion counts as one
  int groups;            // its open groups of edges; 0 if the search goes no deeper
  float unopened_prior;  // the total prior of the actions that have no edge yet
  bool chance = false;
  /// Whether this is one of several random outcomes of its edge. `reward` is then that of the
  /// latest draw.
  bool varies = false;
};

/// One search tree in flat arrays. With few actions, edge i of a node is action i. With many, a
/// node opens its edges a group at a time, likeliest first: both built-in rules prefer the
/// likeliest of the unvisited actions, so the rest need never be scored.
class Tree {
 public:
  struct Step {
    int node;
    int edge;
  };

  Tree(const SearchSettings& settings, int actions);
  static double bytes(const SearchSettings& settings, int actions);

  bool opens_lazily() const { return lazy_; }
  const TreeNode& node(int index) const { return nodes_[index]; }
  const EdgeGroup* edges(int node) const { return &edges_[node * groups_per_node_]; }
  int child(Step step) const { return edges(step.node)[group_of(step)].child[lane_of(step)]; }
  int action(Step step) const {
    return lazy_ ? edge_actions_[step.node * groups_per_node_ * lanes::kCount + step.edge]
                 : step.edge;
  }
  /// The least and greatest Q that any edge has had.
  float least_q() const { return least_q_; }
  float greatest_q() const { return greatest_q_; }

  /// Clears the tree and sets up its root. `priors` is padded to whole groups, and is negative for
  /// illegal actions. A root that opens lazily starts with at least its `edges` best actions by
  /// `rank`.
  void plant(float value, const float* priors, const float* rank, int edges);

  /// Makes `index` the node that `step` leads to. Without priors it always stays a leaf.
  void expand(Step step, int index, float reward, float discount, float value, const float* priors,
              bool chance, bool varies) {
    edges_[step.node * groups_per_node_ + group_of(step)].child[lane_of(step)] = index;
    nodes_[index] = {reward, discount, value, 0, 0, 0, 0, chance, varies};
    if (priors != nullptr) open(index, priors);
    if (lazy_ && step.edge + 1 == nodes_[step.node].groups * lanes::kCount) open_more(step.node);
  }

  void set_reward(int index, float reward) { nodes_[index].reward = reward; }

  /// At a chance node, picks the outcome whose visits lag furthest behind its probability. The
  /// visits then follow the distribution without sampling noise.
  int select_outcome(int at) const {
    const EdgeGroup* groups = edges(at);
    return lanes::best_lane(nodes_[at].groups, [&](int group) {
      return lanes::load(groups[group].prior.data()) /
             (lanes::load(groups[group].visits.data()) + lanes::all(0.5F));
    });
  }

  /// Backs the network's value of `leaf` up the path that led to it.
  void back_up(const Step* path, int depth, int leaf) {
    TreeNode* current = &nodes_[leaf];
    float discounted_return = current->network_value;
    float least = least_q_;
    float greatest = greatest_q_;
    while (depth-- > 0) {
      const float sum = current->value_sum += discounted_return;
      auto visits = static_cast<float>(++current->visits);
      float q = current->reward + current->discount * (sum / visits);
      discounted_return = current->reward + current->discount * discounted_return;
      const Step step = path[depth];
      EdgeGroup& group = edges_[step.node * groups_per_node_ + group_of(step)];
      if (HWY_UNLIKELY(current->varies)) {
        // The mean over all the edge's outcomes, each as often as it was drawn.
        visits = group.visits[lane_of(step)] + 1;
        q = std::lerp(group.q[lane_of(step)], discounted_return, 1 / visits);
      }
      group.q[lane_of(step)] = q;
      group.visits[lane_of(step)] = visits;
      least = std::min(least, q);
      greatest = std::max(greatest, q);
      current = &nodes_[step.node];
    }
    current->value_sum += discounted_return;
    ++current->visits;
    least_q_ = least;
    greatest_q_ = greatest;
  }

  /// These two replace `back_up` where each player has its own return. The caller visits the leaf,
  /// and then each step before it, with the return of the player who took that step.
  void visit_leaf(int leaf) { ++nodes_[leaf].visits; }
  void visit_edge(Step step, float movers_return) {
    EdgeGroup& group = edges_[step.node * groups_per_node_ + group_of(step)];
    float& q = group.q[lane_of(step)];
    q += (movers_return - q) / ++group.visits[lane_of(step)];
    least_q_ = std::min(least_q_, q);
    greatest_q_ = std::max(greatest_q_, q);
    nodes_[step.node].value_sum += movers_return;
    ++nodes_[step.node].visits;
  }

  /// Fills visits, q and root_value.
  void summarize(SearchResult& result) const;

 private:
  static size_t group_of(Step step) { return static_cast<unsigned>(step.edge) / lanes::kCount; }
  static size_t lane_of(Step step) { return static_cast<unsigned>(step.edge) % lanes::kCount; }

  void open(int index, const float* priors) {
    if (lazy_) {
      std::copy_n(priors, padded_actions_, &unopened_[index * padded_actions_]);
      open_more(index);
      return;
    }
    nodes_[index].groups = static_cast<int>(groups_per_node_);
    for (size_t i = 0; i < groups_per_node_; ++i, priors += lanes::kCount) {
      edges_[index * groups_per_node_ + i] = {
          {priors[0], priors[1], priors[2], priors[3]}, {}, {}, {}};
    }
  }
  void open_more(int index, const float* rank = nullptr);

  bool lazy_;
  size_t padded_actions_;
  size_t groups_per_node_;
  float least_q_ = 0;
  float greatest_q_ = 0;
  std::vector<TreeNode> nodes_;
  std::vector<EdgeGroup> edges_;
  std::vector<int> edge_actions_;  // these two only where edges open lazily
  std::vector<float> unopened_;
};

inline size_t padded_to_lanes(int count) {
  return static_cast<size_t>(count + lanes::kCount - 1) / lanes::kCount * lanes::kCount;
}

}  // namespace muzero
