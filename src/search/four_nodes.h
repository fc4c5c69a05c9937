#pragma once

#include "search/tree.h"

namespace muzero {

/// A node, and which of a search's trees it is in.
struct NodeRef {
  int index;  // of the tree
  const Tree* tree;
  int node;
};
using NodeRefs = std::array<NodeRef, lanes::kCount>;
using EdgeNumbers = std::array<int, lanes::kCount>;

/// Four nodes to select at, and the edges that a rule then picks.
struct Selection {
  NodeRefs nodes;
  EdgeNumbers edges;
};
/// The most Selections that a rule is given in one call.
inline constexpr size_t kMostSelections = 4;

/// Nodes of four trees, one in each lane. A sum over a node's edges is then a plain sum of vectors,
/// and what follows from such sums is computed once for all four.
class FourNodes {
 public:
  /// The same edge of each node.
  struct Edge {
    lanes::Floats prior, q, visits;
    lanes::Floats score;  // for the rule's own use

    auto visited() const { return visits > lanes::all(0); }
  };

  explicit FourNodes(int actions) : actions_(actions), edges_(padded_to_lanes(actions)) {}

  HWY_INLINE void load(const NodeRefs& refs) {
    const auto node = [&](int lane) -> const TreeNode& {
      return refs[lane].tree->node(refs[lane].node);
    };
    const auto of_each = [&](auto TreeNode::* member) {
      return lanes::of(node(0).*member, node(1).*member, node(2).*member, node(3).*member);
    };
    network_value = of_each(&TreeNode::network_value);
    visits = of_each(&TreeNode::visits);
    int groups = node(0).groups;
    count_ = actions_;
    unopened_prior = lanes::all(0);
    if (refs[0].tree->opens_lazily()) {
      groups = std::max({groups, node(1).groups, node(2).groups, node(3).groups});
      count_ = groups * lanes::kCount;
      unopened_prior = of_each(&TreeNode::unopened_prior);
    }
    for (int group = 0; group < groups; ++group) {
      static constexpr EdgeGroup kNoEdges{{kMasked, kMasked, kMasked, kMasked}, {}, {}, {}};
      const auto edges = [&](int lane) {
        return group < node(lane).groups ? refs[lane].tree->edges(refs[lane].node) + group
                                         : &kNoEdges;
      };
      const EdgeGroup *a = edges(0), *b = edges(1), *c = edges(2), *d = edges(3);
      set(group, &Edge::prior,
          {a->prior.data(), b->prior.data(), c->prior.data(), d->prior.data()});
      set(group, &Edge::q, {a->q.data(), b->q.data(), c->q.data(), d->q.data()});
      set(group, &Edge::visits,
          {a->visits.data(), b->visits.data(), c->visits.data(), d->visits.data()});
    }
  }

  /// Sets one member of a group of edges, from each node's four numbers.
  HWY_INLINE void set(size_t group, lanes::Floats Edge::* member,
                      const std::array<const float*, lanes::kCount>& by_node) {
    Edge* edges = &edges_[group * lanes::kCount];
    lanes::transpose(by_node, edges[0].*member, edges[1].*member, edges[2].*member,
                     edges[3].*member);
  }

  std::span<Edge> edges() { return {edges_.data(), count_}; }

  /// For each node, the first edge with the greatest score_of(edge).
  template <class ScoreOf>
  HWY_INLINE EdgeNumbers best_edges(const ScoreOf& score_of) {
    namespace hn = lanes::hn;
    lanes::Floats best = lanes::all(-INFINITY), best_number = lanes::all(0), number = lanes::all(0);
    for (const Edge& edge : edges()) {
      const lanes::Floats score = score_of(edge);
      best_number = hn::Max(best_number, hn::IfThenElseZero(score > best, number));
      best = hn::Max(best, score);
      number = number + lanes::all(1);
    }
    const hn::RebindToSigned<decltype(lanes::kTag)> integers;
    EdgeNumbers numbers;
    hn::StoreU(hn::ConvertInRangeTo(integers, best_number), integers, numbers.data());
    return numbers;
  }

  lanes::Floats network_value, visits, unopened_prior;

 private:
  size_t actions_;
  size_t count_ = 0;
  std::vector<Edge> edges_;
};

}  // namespace muzero
