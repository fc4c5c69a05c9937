#pragma once

#include "search/four_nodes.h"

namespace muzero {

/// Gumbel search (Danihelka et al., 2022): sequential halving at the root, and below it the action
/// whose visits lag furthest behind the improved policy. The interface is that of PuctRule, except
/// that this rule selects at many nodes at once, four to a SIMD vector.
class GumbelRule {
 public:
  static constexpr bool kSamplesItsAction = true;

  GumbelRule(const SearchSettings& settings, int actions, int capacity);

  void plant(int index, Tree& tree, float value, float* priors, Random* noise);
  void select_at_roots(std::span<Selection> selections, int simulation);
  void select_in_fours(std::span<Selection> selections);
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

  /// Fills `loaded_` and `transforms_`.
  void load(std::span<const Selection> selections);
  QTransform q_transform_of(FourNodes& nodes) const;
  /// For the loaded roots of selection `number`: the edge with the best gumbel + logit + σ, among
  /// those with `visits`.
  EdgeNumbers best_with_visits(size_t number, const NodeRefs& roots, lanes::Floats visits);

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
  std::vector<FourNodes> loaded_;  // this and `transforms_` have an entry for each selection
  std::array<QTransform, kMostSelections> transforms_{};
};

}  // namespace muzero
