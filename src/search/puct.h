#pragma once

#include "search/tree.h"

namespace muzero {

/// MuZero's selection rule, PUCT. Every rule sets up each root (`plant`), picks an edge at the root
/// and below it, and turns the finished tree into a result (`conclude`). batched_search.h has the
/// loop that calls these.
class PuctRule {
 public:
  /// See Search::samples_its_action.
  static constexpr bool kSamplesItsAction = false;

  PuctRule(const SearchSettings& settings, int actions, int capacity);

  /// Starts tree number `index` by calling Tree::plant. It may change `priors`, which are negative
  /// for illegal actions. `noise` is null for a search without noise.
  void plant(int index, Tree& tree, float value, float* priors, Random* noise);
  /// Returns the root edge that this simulation takes.
  int select_at_root(int index, const Tree& tree, int /*simulation*/) {
    if (settings_.value_bounds.empty())
      normalizers_[index] = normalizer_between(tree.least_q(), tree.greatest_q());
    return select(index, tree, 0);
  }

  /// Returns the edge to take from the node `at`, below the root.
  HWY_INLINE int select(int index, const Tree& tree, int at) const {
    using lanes::all;
    using lanes::load;
    const TreeNode& node = tree.node(at);
    const EdgeGroup* edges = tree.edges(at);
    const lanes::Floats exploration = all(exploration_[node.visits]);
    const QNormalizer normalizer = normalizers_[index];
    return lanes::best_lane(node.groups, [&](int group) {
      const lanes::Floats visits = load(edges[group].visits.data());
      const lanes::Floats q =
          (load(edges[group].q.data()) - all(normalizer.low)) * all(normalizer.factor);
      return lanes::hn::IfThenElseZero(visits > all(0), q) +
             load(edges[group].prior.data()) * exploration / (visits + all(1));
    });
  }

  /// Fills action, policy and target_value; the result has its visits and Qs already. `priors` is
  /// as plant left it.
  void conclude(int index, const Tree& tree, const float* priors, SearchResult& result) const;

 private:
  /// MuZero's min-max normalisation: (q − low) × factor.
  struct QNormalizer {
    float low;
    float factor;
  };
  static QNormalizer normalizer_between(float low, float high) {
    return high - low > 1e-30F ? QNormalizer{low, 1 / (high - low)} : QNormalizer{0, 0};
  }

  SearchSettings settings_;
  std::vector<float> exploration_;  // by the visits of the parent
  std::vector<QNormalizer> normalizers_;
  std::vector<double> dirichlet_draws_;
};

}  // namespace muzero
