#pragma once

#include "search/tree.h"

namespace muzero {

/// Gumbel search (Danihelka et al., 2022): sequential halving at the root, and below it the action
/// whose visits lag furthest behind the improved policy. PuctRule explains the calls.
class GumbelRule {
 public:
  static constexpr bool kSamplesItsAction = true;

  GumbelRule(const SearchSettings& settings, int actions, int capacity);

  void plant(int index, Tree& tree, float value, float* priors, Random* noise);
  int select_at_root(int index, const Tree& tree, int simulation) const {
    return best_with_visits(index, tree, required_visits_[candidates_[index]][simulation]);
  }

  HWY_INLINE int select(int /*index*/, const Tree& tree, int at) {
    namespace hn = lanes::hn;
    using lanes::all;
    using lanes::load;
    const TreeNode& node = tree.node(at);
    const EdgeGroup* edges = tree.edges(at);
    if (node.visits == 1) {
      return lanes::best_lane(node.groups,
                              [&](int group) { return load(edges[group].prior.data()); });
    }
    const QTransform transform = q_transform_of(node, edges);
    lanes::Floats total = all(0);
    for (int group = 0; group < node.groups; ++group) {
      const lanes::Floats weight =
          load(edges[group].prior.data()) * lanes::exp_nonpositive(transform.sigma(edges[group]));
      lanes::store(weight, &weights_[group * lanes::kCount]);
      total = total + hn::Max(weight, all(0));
    }
    total = hn::SumOfLanes(lanes::kTag, total);
    if (tree.opens_lazily()) {
      total = total + all(node.unopened_prior) *
                          lanes::exp_nonpositive(transform.sigma(all(transform.unvisited_q)));
    }
    const lanes::Floats all_visits = all(static_cast<float>(node.visits));
    return lanes::best_lane(node.groups, [&](int group) {
      const lanes::Floats weight = load(&weights_[group * lanes::kCount]);
      const lanes::Floats lag = weight / total - load(edges[group].visits.data()) / all_visits;
      return hn::IfThenElse(weight < all(0), all(kMasked), lag);
    });
  }

  void conclude(int index, const Tree& tree, const float* priors, SearchResult& result) const;

 private:
  /// The paper's σ for one node, applied to its completed Q values: an unvisited action takes
  /// `unvisited_q`. σ is shifted so that its maximum is 0, which leaves a softmax unchanged.
  struct QTransform {
    float unvisited_q;
    float greatest_q;
    float factor;
    float least_sigma = -INFINITY;

    lanes::Floats sigma(lanes::Floats q) const {
      const lanes::Floats unclipped = (q - lanes::all(greatest_q)) * lanes::all(factor);
      return lanes::hn::Clamp(unclipped, lanes::all(least_sigma), lanes::all(0));
    }
    lanes::Floats sigma(const EdgeGroup& group) const {
      const auto visited = lanes::load(group.visits.data()) > lanes::all(0);
      return sigma(
          lanes::hn::IfThenElse(visited, lanes::load(group.q.data()), lanes::all(unvisited_q)));
    }
  };

  HWY_INLINE QTransform q_transform_of(const TreeNode& node, const EdgeGroup* edges) const {
    namespace hn = lanes::hn;
    using lanes::all;
    lanes::Floats prior_sum = all(0), weighted_q = all(0), most_visits = all(0);
    lanes::Floats least = all(INFINITY), greatest = all(-INFINITY);
    size_t visited_edges = 0;
    for (const EdgeGroup& group : std::span(edges, node.groups)) {
      const lanes::Floats visits = lanes::load(group.visits.data());
      const lanes::Floats q = lanes::load(group.q.data());
      const auto visited = visits > all(0);
      const lanes::Floats prior = hn::IfThenElseZero(visited, lanes::load(group.prior.data()));
      prior_sum = prior_sum + prior;
      weighted_q = weighted_q + prior * q;
      most_visits = hn::Max(most_visits, visits);
      least = hn::Min(least, hn::IfThenElse(visited, q, least));
      greatest = hn::Max(greatest, hn::IfThenElse(visited, q, greatest));
      visited_edges += hn::CountTrue(lanes::kTag, visited);
    }
    const auto visits = static_cast<float>(node.visits - 1);
    const float mean_q = visited_edges > 0 ? lanes::sum(weighted_q) / lanes::sum(prior_sum) : 0;
    const float unvisited_q = (node.network_value + visits * mean_q) / (1 + visits);
    // As in mctx, an illegal action counts as unvisited here.
    const float extra_q = visited_edges < actions_ ? unvisited_q : mean_q;
    const float low = std::min(lanes::least(least), extra_q);
    const float high = std::max(lanes::greatest(greatest), extra_q);
    const float scale = (base_visits_ + lanes::greatest(most_visits)) * scale_;
    if (by_deviation_) {
      const float deviation = deviation_of_q({edges, static_cast<size_t>(node.groups)}, mean_q);
      return clipped_transform(unvisited_q, mean_q, high, scale / deviation);
    }
    const float factor = scale / std::max(high - low, 1e-8F);
    // If only illegal actions hold the greatest Q, every legal weight could underflow below it.
    constexpr float kUnderflowMargin = 30;
    const float best_visited = lanes::greatest(greatest);
    if (HWY_UNLIKELY((high - best_visited) * factor > kUnderflowMargin) &&
        !has_unvisited_action(node, edges))
      return {unvisited_q, best_visited, factor};
    return {unvisited_q, high, factor};
  }

  /// The mean absolute deviation of the visited actions' Qs under the prior. It is never 0.
  static float deviation_of_q(std::span<const EdgeGroup> edges, float mean_q);
  /// Limits how far a Q counts above or below the mean.
  static QTransform clipped_transform(float unvisited_q, float mean_q, float greatest_q,
                                      float factor);
  static bool has_unvisited_action(const TreeNode& node, const EdgeGroup* edges);

  /// The root edge with the best gumbel + logit + σ, among those visited that many times.
  int best_with_visits(int index, const Tree& tree, float visits) const;

  size_t actions_;
  size_t padded_actions_;
  int most_candidates_;
  float base_visits_;
  float scale_;
  float prior_value_share_;
  bool by_deviation_;
  /// The sequential halving schedule for each number of candidates.
  std::vector<std::vector<float>> required_visits_;
  std::vector<int> candidates_;
  std::vector<float> root_scores_;  // gumbel + logit for each tree, by edge
  std::vector<float> weights_;
};

}  // namespace muzero
