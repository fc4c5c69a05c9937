#include "search/gumbel.h"

#include <bit>

#include "search/batched_search.h"

namespace muzero {
namespace {

namespace hn = lanes::hn;
using lanes::all;
using lanes::Floats;

/// The schedule of sequential halving. Simulation i picks among the root actions whose visit count
/// equals entry i.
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

/// The mean absolute deviation of the visited actions' Qs under the prior. It is never 0.
HWY_INLINE Floats deviation_of_q(FourNodes& nodes, Floats mean_q, Floats visited_prior) {
  Floats distances = all(0);
  for (const FourNodes::Edge& edge : nodes.edges())
    distances =
        distances + hn::IfThenElseZero(edge.visited(), edge.prior) * hn::Abs(edge.q - mean_q);
  // The lower bound keeps rounding errors among equal Qs from looking like a preference.
  return hn::Max(distances / visited_prior, hn::Max(all(1e-6F) * hn::Abs(mean_q), all(1e-18F)));
}

Floats greatest_unvisited_prior(FourNodes& nodes) {
  Floats greatest = nodes.unopened_prior;
  for (const FourNodes::Edge& edge : nodes.edges())
    greatest = hn::Max(greatest, hn::IfThenZeroElse(edge.visited(), edge.prior));
  return greatest;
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
      scores_by_action_(padded_actions_),
      policy_weights_(actions),
      loaded_(kMostSelections, FourNodes(actions)) {
  for (int candidates = 1; candidates <= most_candidates_; ++candidates) {
    required_visits_.push_back(halving_schedule(candidates, settings.simulations));
  }
}

void GumbelRule::plant(int index, Tree& tree, float value, float* priors, Random* noise) {
  std::vector<float>& by_action = scores_by_action_;
  int legal = 0;
  for (size_t action = 0; action < padded_actions_; ++action) {
    by_action[action] = kMasked;
    if (priors[action] < 0) continue;
    ++legal;
    // Gumbel noise is minus the logarithm of an exponential draw, so one logarithm serves both.
    const double draw = noise != nullptr ? -std::log(noise->uniform()) : 1;
    by_action[action] = std::log(static_cast<float>(priors[action] / draw));
  }
  candidates_[index] = std::min(most_candidates_, legal);
  tree.plant(value, priors, by_action.data(), candidates_[index]);
  float* by_edge = &root_scores_[index * padded_actions_];
  std::fill_n(by_edge, padded_actions_, kMasked);
  for (int edge = 0; edge < tree.node(0).groups * lanes::kCount; ++edge) {
    if (const int action = tree.action({0, edge}); action >= 0) by_edge[edge] = by_action[action];
  }
}

HWY_INLINE GumbelRule::QTransform GumbelRule::q_transform_of(FourNodes& nodes) const {
  Floats visited_prior = all(0), weighted_q = all(0), most_visits = all(0), visited_edges = all(0);
  Floats least = all(INFINITY), greatest = all(-INFINITY);
  for (const FourNodes::Edge& edge : nodes.edges()) {
    const Floats prior = hn::IfThenElseZero(edge.visited(), edge.prior);
    const Floats exclusion = hn::IfThenZeroElse(edge.visited(), all(INFINITY));
    visited_prior = visited_prior + prior;
    weighted_q = weighted_q + prior * edge.q;
    most_visits = hn::Max(most_visits, edge.visits);
    visited_edges = visited_edges + hn::Min(edge.visits, all(1));
    least = hn::Min(least, edge.q + exclusion);
    greatest = hn::Max(greatest, edge.q - exclusion);
  }
  const auto any_visited = visited_edges > all(0);
  visited_prior = hn::IfThenElse(any_visited, visited_prior, all(1));
  const Floats mean_q =
      hn::IfThenElse(any_visited, weighted_q / visited_prior, nodes.network_value);
  const Floats unvisited_q =
      (nodes.network_value + (nodes.visits - all(1)) * mean_q) / nodes.visits;
  // As in mctx, an illegal action counts as unvisited here.
  const Floats extra_q =
      hn::IfThenElse(visited_edges < all(static_cast<float>(actions_)), unvisited_q, mean_q);
  const Floats high = hn::Max(greatest, extra_q);
  const Floats scale = (all(base_visits_) + most_visits) * all(scale_);
  if (by_deviation_) {
    // An unlikely action can lie any number of deviations from the mean, so σ is clipped to this
    // many logits either side of it.
    const Floats limit = all(3);
    const Floats factor = scale / deviation_of_q(nodes, mean_q, visited_prior);
    const Floats top = hn::Min((high - mean_q) * factor, limit);
    return {unvisited_q, mean_q + hn::IfThenElseZero(factor > all(0), top / factor), factor,
            hn::Neg(limit + top)};
  }
  const Floats factor = scale / hn::Max(high - hn::Min(least, extra_q), all(1e-8F));
  // If only illegal actions hold the greatest Q, every legal weight could underflow below it.
  constexpr float kUnderflowMargin = 30;
  const auto underflows = hn::And(any_visited, (high - greatest) * factor > all(kUnderflowMargin));
  if (HWY_LIKELY(hn::AllFalse(lanes::kTag, underflows)))
    return {unvisited_q, high, factor, all(-INFINITY)};
  const auto only_illegal = hn::And(underflows, greatest_unvisited_prior(nodes) <= all(0));
  return {unvisited_q, hn::IfThenElse(only_illegal, greatest, high), factor, all(-INFINITY)};
}

// A selection is one long chain of dependent steps. Each stage therefore runs over all the
// selections, so that their chains overlap.
void GumbelRule::load(std::span<const Selection> selections) {
  for (size_t i = 0; i < selections.size(); ++i) loaded_[i].load(selections[i].nodes);
  for (size_t i = 0; i < selections.size(); ++i) transforms_[i] = q_transform_of(loaded_[i]);
}

void GumbelRule::select_in_fours(std::span<Selection> selections) {
  load(selections);
  std::array<Floats, kMostSelections> per_visit;
  for (size_t i = 0; i < selections.size(); ++i) {
    FourNodes& nodes = loaded_[i];
    const QTransform transform = transforms_[i];
    Floats total = all(0);
    for (FourNodes::Edge& edge : nodes.edges()) {
      edge.score = edge.prior * lanes::exp_nonpositive(transform.sigma(edge));
      total = total + hn::Max(edge.score, all(0));
    }
    if (selections[i].nodes[0].tree->opens_lazily()) {
      total = total +
              nodes.unopened_prior * lanes::exp_nonpositive(transform.sigma(transform.unvisited_q));
    }
    per_visit[i] = total / nodes.visits;
  }
  // This is proportional to score / total − visits / all visits. A masked edge always scores
  // lowest.
  for (size_t i = 0; i < selections.size(); ++i) {
    selections[i].edges = loaded_[i].best_edges(
        [&](const FourNodes::Edge& edge) { return edge.score - edge.visits * per_visit[i]; });
  }
}

HWY_INLINE EdgeNumbers GumbelRule::best_with_visits(size_t number, const NodeRefs& roots,
                                                    Floats visits) {
  FourNodes& nodes = loaded_[number];
  for (size_t first = 0; first < nodes.edges().size(); first += lanes::kCount) {
    const auto scores = [&](int lane) {
      return &root_scores_[roots[lane].index * padded_actions_ + first];
    };
    nodes.set(first / lanes::kCount, &FourNodes::Edge::score,
              {scores(0), scores(1), scores(2), scores(3)});
  }
  return nodes.best_edges([&](const FourNodes::Edge& edge) {
    return hn::IfThenElse(hn::Eq(edge.visits, visits), edge.score + transforms_[number].sigma(edge),
                          all(kMasked));
  });
}

void GumbelRule::select_at_roots(std::span<Selection> selections, int simulation) {
  load(selections);
  for (size_t i = 0; i < selections.size(); ++i) {
    const NodeRefs& roots = selections[i].nodes;
    const auto visits = [&](int lane) {
      return required_visits_[candidates_[roots[lane].index]][simulation];
    };
    selections[i].edges =
        best_with_visits(i, roots, lanes::of(visits(0), visits(1), visits(2), visits(3)));
  }
}

void GumbelRule::conclude(int index, const Tree& tree, const float* priors, SearchResult& result) {
  Selection at_root{};
  at_root.nodes.fill({index, &tree, 0});
  load({&at_root, 1});
  const QTransform& transform = transforms_[0];
  const auto most_visits = static_cast<float>(std::ranges::max(result.visits));
  result.action = tree.action({0, best_with_visits(0, at_root.nodes, all(most_visits))[0]});

  const float unvisited_q = hn::GetLane(transform.unvisited_q);
  const auto exp_sigma = [&](float q) {
    return std::exp(double{hn::GetLane(transform.sigma(all(q)))});
  };
  const double unvisited_exp_sigma = exp_sigma(unvisited_q);
  double total = 0;
  for (size_t action = 0; action < actions_; ++action) {
    total += policy_weights_[action] =
        std::max(priors[action], 0.0F) *
        (result.visits[action] > 0 ? exp_sigma(result.q[action]) : unvisited_exp_sigma);
  }
  float improved_value = 0;
  float prior_value = 0;
  for (size_t action = 0; action < actions_; ++action) {
    const float q = result.visits[action] > 0 ? result.q[action] : unvisited_q;
    result.policy[action] = static_cast<float>(policy_weights_[action] / total);
    improved_value += result.policy[action] * q;
    prior_value += std::max(priors[action], 0.0F) * q;
  }
  result.target_value = improved_value + prior_value_share_ * (prior_value - improved_value);
}

const bool kGumbelRule = register_selection_rule<GumbelRule>("gumbel");

}  // namespace muzero
