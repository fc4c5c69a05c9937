#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "search/lanes.h"
#include "search/search.h"

namespace muzero {

/// The prior of an edge that may not be taken. Any score built on it loses.
inline constexpr float kClosed = -1e30F;

/// Four edges of a node: one cache line, scored in one vector.
struct alignas(64) EdgeGroup {
  std::array<float, lanes::kCount> prior;
  std::array<float, lanes::kCount> q;
  std::array<float, lanes::kCount> visits;
  std::array<int, lanes::kCount> child;  // 0 until expanded, since the root is no one's child
};

struct TreeNode {
  float reward;    // of the edge that leads here
  float discount;  // likewise
  float network_value;
  float value_sum;
  int visits;  // its own expansion counts as one
  int groups;  // none where the search goes no deeper
  float unopened_prior;
  bool chance = false;
  /// One of several outcomes of its edge. `reward` is then that of the latest draw.
  bool varies = false;
};

/// One search tree in flat arrays. With few actions, edge i of a node is action i. With many, a
/// node opens its edges a group at a time, likeliest first: either rule prefers the likeliest of
/// the unvisited actions, so the rest need never be scored.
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

  /// `priors` is padded to whole groups, and negative on illegal actions. A lazy root opens at
  /// least its `edges` best actions by `rank` at once.
  void plant(float value, const float* priors, const float* rank, int edges);

  /// Makes `index` the node that `step` leads to. With no priors it is a leaf for good.
  void expand(Step step, int index, float reward, float discount, float value, const float* priors,
              bool chance, bool varies) {
    edges_[step.node * groups_per_node_ + group_of(step)].child[lane_of(step)] = index;
    nodes_[index] = {reward, discount, value, 0, 0, 0, 0, chance, varies};
    if (priors != nullptr) open(index, priors);
    if (lazy_ && step.edge + 1 == nodes_[step.node].groups * lanes::kCount) open_more(step.node);
  }

  void set_reward(int index, float reward) { nodes_[index].reward = reward; }

  /// The outcome that lags furthest behind its probability, so that visits follow it without noise.
  int select_outcome(int at) const {
    const EdgeGroup* groups = edges(at);
    return lanes::best_lane(nodes_[at].groups, [&](int group) {
      return lanes::load(groups[group].prior.data()) /
             (lanes::load(groups[group].visits.data()) + lanes::all(0.5F));
    });
  }

  /// Backs the network's value of `leaf` up the path that led to it.
  void back_up(const Step* path, int depth, int leaf) {
    TreeNode* below = &nodes_[leaf];
    float gain = below->network_value;
    float least = least_q_;
    float greatest = greatest_q_;
    while (depth-- > 0) {
      const float sum = below->value_sum += gain;
      auto visits = static_cast<float>(++below->visits);
      float q = below->reward + below->discount * (sum / visits);
      gain = below->reward + below->discount * gain;
      const Step step = path[depth];
      EdgeGroup& group = edges_[step.node * groups_per_node_ + group_of(step)];
      if (HWY_UNLIKELY(below->varies)) {
        // The mean over all the edge's outcomes, each as often as it was drawn.
        visits = group.visits[lane_of(step)] + 1;
        q = std::lerp(group.q[lane_of(step)], gain, 1 / visits);
      }
      group.q[lane_of(step)] = q;
      group.visits[lane_of(step)] = visits;
      least = std::min(least, q);
      greatest = std::max(greatest, q);
      below = &nodes_[step.node];
    }
    below->value_sum += gain;
    ++below->visits;
    least_q_ = least;
    greatest_q_ = greatest;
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

/// Writes softmax(logits) over the legal actions, padded to whole groups, with kClosed elsewhere.
/// `legal` may be null. Returns false if the logits are not numbers, or none is legal.
inline bool to_priors(const float* logits, const uint8_t* legal, int actions, float* priors) {
  namespace hn = lanes::hn;
  using lanes::all;
  const size_t padded = padded_to_lanes(actions);
  lanes::Floats top = all(kClosed);
  auto numbers = top < all(INFINITY);
  for (size_t i = 0; i < padded; i += lanes::kCount) {
    lanes::Floats group = HWY_LIKELY(i + lanes::kCount <= static_cast<size_t>(actions))
                              ? lanes::load(logits + i)
                              : hn::LoadNOr(all(kClosed), lanes::kTag, logits + i, actions - i);
    if (legal != nullptr) {
      const hn::Rebind<uint8_t, decltype(lanes::kTag)> bytes;
      const hn::RebindToSigned<decltype(lanes::kTag)> whole;
      const auto allowed =
          hn::PromoteTo(whole, hn::LoadN(bytes, legal + i, actions - i)) > hn::Zero(whole);
      // However unlikely, a legal action stays open.
      group = hn::IfThenElse(group < all(kClosed / 2), all(kClosed / 2), group);
      group = hn::IfThenElse(hn::RebindMask(lanes::kTag, allowed), group, all(kClosed));
    }
    numbers = hn::And(numbers, group < all(INFINITY));
    top = hn::Max(top, group);
    lanes::store(group, priors + i);
  }
  top = hn::MaxOfLanes(lanes::kTag, top);
  lanes::Floats total = all(0);
  for (size_t i = 0; i < padded; i += lanes::kCount) {
    const lanes::Floats group = lanes::load(priors + i);
    const lanes::Floats weight =
        hn::IfThenElseZero(group > all(kClosed), lanes::decay(group - top));
    total = total + weight;
    lanes::store(weight, priors + i);
  }
  const lanes::Floats scale = all(1) / hn::SumOfLanes(lanes::kTag, total);
  for (size_t i = 0; i < padded; i += lanes::kCount) {
    const lanes::Floats weight = lanes::load(priors + i);
    lanes::store(hn::IfThenElse(weight > all(0), weight * scale, all(kClosed)), priors + i);
  }
  return hn::AllTrue(lanes::kTag, numbers) && hn::GetLane(top) > kClosed;
}

}  // namespace muzero
