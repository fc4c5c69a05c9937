#pragma once

#include "search/four_nodes.h"

namespace muzero {

/// Gumbel search (Danihelka et al., 2022): sequential halving at the root, and below it the action
/// whose visits lag furthest behind the improved policy. PuctRule explains the calls, but this rule
/// selects at four nodes at once.
class GumbelRule {
 public:
  static constexpr bool kSamplesItsAction = true;

  GumbelRule(const SearchSettings& settings, int actions, int capacity);

  void plant(int index, Tree& tree, float value, float* priors, Random* noise);
  EdgeNumbers select_at_four_roots(const NodeRefs& roots, int simulation);
  EdgeNumbers select_at_four(const NodeRefs& nodes);
  void conclude(int index, const Tree& tree, const float* priors, SearchResult& result);

 private:
  /// The paper's σ for each of the nodes, applied to its completed Q values: an unvisited action
  /// takes `unvisited_q`. σ is shifted so that its maximum is 0, which leaves a softmax unchanged.
  struct QTransform {
    lanes::Floats unvisited_q, greatest_q, factor, least_sigma;

    lanes::Floats sigma(lanes::Floats q) const {
      return lanes::hn::Clamp((q - greatest_q) * factor, least_sigma, lanes::all(0));
    }
    lanes::Floats sigma(const FourNodes::Edge& edge) const {
      return sigma(lanes::hn::IfThenElse(edge.visited(), edge.q, unvisited_q));
    }
  };

  /// Loads the nodes into `nodes_` too.
  QTransform q_transform_of(const NodeRefs& nodes);
  /// The mean absolute deviation of the visited actions' Qs under the prior. It is never 0.
  lanes::Floats deviation_of_q(lanes::Floats mean_q, lanes::Floats visited_prior);
  lanes::Floats greatest_unvisited_prior();

  /// For the loaded roots: the edge with the best gumbel + logit + σ, among those with `visits`.
  EdgeNumbers best_with_visits(const NodeRefs& roots, const QTransform& transform,
                               lanes::Floats visits);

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
  std::vector<float> scores_by_action_;
  std::vector<double> policy_weights_;
  FourNodes nodes_;
};

}  // namespace muzero
