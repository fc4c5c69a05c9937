#include "search/tree.h"

#include <utility>

namespace muzero {
namespace {

constexpr int kMostActionsOpenedAtOnce = 32;

size_t groups_for(const SearchSettings& settings, int actions) {
  // A lazy node always has one unvisited edge open, beside those that simulations took.
  const int edges = actions > kMostActionsOpenedAtOnce
                        ? std::min(actions, std::max(settings.simulations + 1, settings.candidates))
                        : actions;
  return padded_to_lanes(edges) / lanes::kCount;
}

}  // namespace

Tree::Tree(const SearchSettings& settings, int actions)
    : lazy_(actions > kMostActionsOpenedAtOnce),
      padded_actions_(padded_to_lanes(actions)),
      groups_per_node_(groups_for(settings, actions)),
      nodes_(settings.simulations + 1),
      edges_(nodes_.size() * groups_per_node_),
      edge_actions_(lazy_ ? edges_.size() * lanes::kCount : 0),
      unopened_(lazy_ ? nodes_.size() * padded_actions_ : 0) {}

double Tree::bytes(const SearchSettings& settings, int actions) {
  const size_t per_node =
      sizeof(TreeNode) + sizeof(Step) + sizeof(float) * actions +
      groups_for(settings, actions) * (sizeof(EdgeGroup) + lanes::kCount * sizeof(int));
  return (settings.simulations + 1.0) * static_cast<double>(per_node);
}

void Tree::plant(float value, const float* priors, const float* rank, int edges) {
  nodes_[0] = {0, 0, value, value, 1, 0, 0};
  least_q_ = INFINITY;
  greatest_q_ = -INFINITY;
  if (!lazy_) {
    open(0, priors);
    return;
  }
  std::copy_n(priors, padded_actions_, unopened_.begin());
  for (int opened = 0; opened < edges; opened += lanes::kCount) open_more(0, rank);
}

void Tree::open_more(int index, const float* rank) {
  namespace hn = lanes::hn;
  TreeNode& node = nodes_[index];
  if (static_cast<size_t>(node.groups) == groups_per_node_) return;
  float* priors = &unopened_[index * padded_actions_];
  if (rank == nullptr) rank = priors;

  std::array<int, lanes::kCount> best{-1, -1, -1, -1};
  float threshold = kMasked;
  for (size_t first = 0; first < padded_actions_; first += lanes::kCount) {
    if (HWY_LIKELY(hn::AllFalse(lanes::kTag, lanes::load(rank + first) > lanes::all(threshold))))
      continue;
    for (size_t action = first; action < first + lanes::kCount; ++action) {
      if (priors[action] < 0 || rank[action] <= threshold) continue;
      size_t place = best.size() - 1;
      for (; place > 0 && (best[place - 1] < 0 || rank[best[place - 1]] < rank[action]); --place) {
        best[place] = best[place - 1];
      }
      best[place] = static_cast<int>(action);
      if (best.back() >= 0) threshold = rank[best.back()];
    }
  }
  if (best[0] < 0) return;

  const size_t group = index * groups_per_node_ + node.groups++;
  edges_[group] = {};
  for (size_t lane = 0; lane < best.size(); ++lane) {
    edge_actions_[group * lanes::kCount + lane] = best[lane];
    edges_[group].prior[lane] =
        best[lane] < 0 ? kMasked : std::exchange(priors[best[lane]], kMasked);
  }
  lanes::Floats left = lanes::all(0);
  for (size_t first = 0; first < padded_actions_; first += lanes::kCount) {
    left = left + hn::Max(lanes::load(priors + first), lanes::all(0));
  }
  node.unopened_prior = lanes::sum(left);
}

void Tree::summarize(SearchResult& result) const {
  std::ranges::fill(result.visits, 0);
  std::ranges::fill(result.q, 0.0F);
  for (Step step{0, 0}; step.edge < nodes_[0].groups * lanes::kCount; ++step.edge) {
    if (child(step) == 0) continue;
    const EdgeGroup& group = edges_[group_of(step)];
    result.visits[action(step)] = static_cast<int>(group.visits[lane_of(step)]);
    result.q[action(step)] = group.q[lane_of(step)];
  }
  result.root_value = nodes_[0].value_sum / static_cast<float>(nodes_[0].visits);
}

}  // namespace muzero
