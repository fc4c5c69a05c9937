#include "search/gumbel.h"

#include <bit>

#include "search/batched_search.h"

namespace muzero {
namespace {

/// Sequential halving, as the visit count that a root action must have for each simulation to take
/// it.
std::vector<float> halving_schedule(int candidates, int simulations) {
  const int rounds = std::bit_width(static_cast<unsigned>(candidates - 1));
  std::vector<float> required_visits;
  float visits = 0;
  for (int left = candidates; std::ssize(required_visits) < simulations;
       left = std::max(2, left / 2)) {
    const int passes = candidates == 1 ? simulations : std::max(1, simulations / (rounds * left));
    for (int pass = 0; pass < passes; ++pass)
      required_visits.insert(required_visits.end(), left, visits++);
  }
  return required_visits;
}

}  // namespace

GumbelRule::GumbelRule(const SearchSettings& settings, int actions, int capacity)
    : actions_(actions),
      padded_actions_(padded_to_lanes(actions)),
      most_candidates_(std::min(settings.candidates, actions)),
      base_visits_(static_cast<float>(settings.gumbel_visits)),
      scale_(static_cast<float>(settings.gumbel_scale)),
      prior_value_share_(static_cast<float>(settings.prior_value_share)),
      by_deviation_(settings.gumbel_scaling == QScaling::deviation),
      required_visits_(1),
      candidates_(capacity),
      root_scores_(capacity * padded_actions_),
      weights_(padded_actions_) {
  for (int candidates = 1; candidates <= most_candidates_; ++candidates) {
    required_visits_.push_back(halving_schedule(candidates, settings.simulations));
  }
}

void GumbelRule::plant(int index, Tree& tree, float value, float* priors, Random* noise) {
  std::vector<float>& by_action = weights_;
  int legal = 0;
  for (size_t action = 0; action < padded_actions_; ++action) {
    by_action[action] = kMasked;
    if (priors[action] < 0) continue;
    ++legal;
    by_action[action] =
        std::log(priors[action]) + (noise != nullptr ? static_cast<float>(noise->gumbel()) : 0);
  }
  candidates_[index] = std::min(most_candidates_, legal);
  tree.plant(value, priors, by_action.data(), candidates_[index]);
  float* by_edge = &root_scores_[index * padded_actions_];
  std::fill_n(by_edge, padded_actions_, kMasked);
  for (int edge = 0; edge < tree.node(0).groups * lanes::kCount; ++edge) {
    if (const int action = tree.action({0, edge}); action >= 0) by_edge[edge] = by_action[action];
  }
}

float GumbelRule::deviation_of_q(std::span<const EdgeGroup> edges, float mean_q) {
  lanes::Floats priors = lanes::all(0), distances = lanes::all(0);
  for (const EdgeGroup& group : edges) {
    const auto visited = lanes::load(group.visits.data()) > lanes::all(0);
    const lanes::Floats prior = lanes::hn::IfThenElseZero(visited, lanes::load(group.prior.data()));
    const lanes::Floats difference = lanes::load(group.q.data()) - lanes::all(mean_q);
    priors = priors + prior;
    distances = distances + prior * lanes::hn::Abs(difference);
  }
  // Equal Qs differ from their mean by rounding, which must not pass for a preference.
  const float least = std::max(1e-6F * std::abs(mean_q), 1e-18F);
  return lanes::sum(priors) > 0 ? std::max(lanes::sum(distances) / lanes::sum(priors), least)
                                : least;
}

GumbelRule::QTransform GumbelRule::clipped_transform(float unvisited_q, float mean_q,
                                                     float greatest_q, float factor) {
  // An unlikely action can lie any number of deviations from the mean. The limit is in logits.
  constexpr float kLimit = 3;
  if (factor == 0) return {unvisited_q, greatest_q, 0};
  const float top = std::min((greatest_q - mean_q) * factor, kLimit);
  return {unvisited_q, mean_q + top / factor, factor, -kLimit - top};
}

bool GumbelRule::has_unvisited_action(const TreeNode& node, const EdgeGroup* edges) {
  for (const EdgeGroup& group : std::span(edges, node.groups)) {
    for (int lane = 0; lane < lanes::kCount; ++lane) {
      if (group.prior[lane] > 0 && group.visits[lane] == 0) return true;
    }
  }
  return node.unopened_prior > 0;
}

int GumbelRule::best_with_visits(int index, const Tree& tree, float visits) const {
  const EdgeGroup* edges = tree.edges(0);
  const QTransform transform = q_transform_of(tree.node(0), edges);
  const float* scores = &root_scores_[index * padded_actions_];
  return lanes::best_lane(tree.node(0).groups, [&](int group) {
    const auto eligible =
        lanes::hn::Eq(lanes::load(edges[group].visits.data()), lanes::all(visits));
    const lanes::Floats score =
        lanes::load(scores + group * lanes::kCount) + transform.sigma(edges[group]);
    return lanes::hn::IfThenElse(eligible, score, lanes::all(kMasked));
  });
}

void GumbelRule::conclude(int index, const Tree& tree, const float* priors,
                          SearchResult& result) const {
  const auto most_visits = static_cast<float>(std::ranges::max(result.visits));
  result.action = tree.action({0, best_with_visits(index, tree, most_visits)});

  const QTransform transform = q_transform_of(tree.node(0), tree.edges(0));
  const auto exp_sigma = [&](float q) {
    return std::exp(double{lanes::hn::GetLane(transform.sigma(lanes::all(q)))});
  };
  const double unvisited_exp_sigma = exp_sigma(transform.unvisited_q);
  const auto weight = [&](size_t action) {
    return std::max(priors[action], 0.0F) *
           (result.visits[action] > 0 ? exp_sigma(result.q[action]) : unvisited_exp_sigma);
  };
  double total = 0;
  for (size_t action = 0; action < actions_; ++action) total += weight(action);
  float improved_value = 0;
  float prior_value = 0;
  for (size_t action = 0; action < actions_; ++action) {
    const float q = result.visits[action] > 0 ? result.q[action] : transform.unvisited_q;
    result.policy[action] = static_cast<float>(weight(action) / total);
    improved_value += result.policy[action] * q;
    prior_value += std::max(priors[action], 0.0F) * q;
  }
  result.target_value = improved_value + prior_value_share_ * (prior_value - improved_value);
}

const bool kGumbelRule = register_selection_rule<GumbelRule>("gumbel");

}  // namespace muzero
