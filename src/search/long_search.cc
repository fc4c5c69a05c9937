#include "search/long_search.h"

#include <climits>

#include "search/batched_search.h"

namespace muzero {
namespace {

// These three are in standard deviations of a node's returns.
constexpr double kExploration = 3;
constexpr double kUnvisitedPenalty = 0.5;
constexpr double kVirtualLoss = 1;
/// A node's spread starts at its parent's, which counts as this many returns.
constexpr double kInheritedReturns = 4;

}  // namespace

LongSearch::LongSearch(Evaluator& evaluator, int actions, int value_width, const Limits& limits)
    : evaluator_(evaluator),
      actions_(actions),
      value_width_(value_width),
      limits_(limits),
      nodes_(kFirstSlots),
      paths_(limits.rows),
      leaves_(limits.rows, actions, value_width),
      priors_(actions, limits.rows) {}

double LongSearch::bytes_per_node(int actions) {
  return static_cast<double>(sizeof(Node) + actions * sizeof(Edge));
}

void LongSearch::plant(const Predictions& root, std::span<const uint8_t> legal) {
  free_slots_.clear();
  for (auto slot = static_cast<int>(nodes_.size()) - 1; slot > 0; --slot)
    free_slots_.push_back(slot);
  nodes_[root_ = 0] = {};
  priors_.compute(1, root.logits.data(), legal);
  expand(0, root, 0);
  nodes_[0].visits = 1;
  nodes_[0].mean = nodes_[0].network_values[0];
}

std::vector<int> LongSearch::children_of(int slot) const {
  std::vector<int> children;
  for (const Edge& edge : nodes_[slot].edges) {
    for (int child = edge.first_outcome; child != kNoNode; child = nodes_[child].next_outcome)
      children.push_back(child);
  }
  return children;
}

std::optional<int> LongSearch::move_root(const std::function<bool(int slot)>& matches) {
  constexpr size_t kMostCompared = 2000;
  if (root_ == kNoNode) return std::nullopt;
  const auto list_subtree = [&](int top, size_t most) {
    std::vector<int> slots{top};
    for (size_t next = 0; next < slots.size() && slots.size() < most; ++next) {
      // Children with only their own evaluation hold nothing worth comparing.
      std::ranges::copy_if(children_of(slots[next]), std::back_inserter(slots),
                           [&](int child) { return most == SIZE_MAX || nodes_[child].visits > 1; });
    }
    return slots;
  };
  const std::vector<int> near_root = list_subtree(root_, kMostCompared);
  const auto found = std::ranges::find_if(near_root, matches);
  if (found == near_root.end()) return std::nullopt;
  root_ = *found;
  std::vector<bool> kept(nodes_.size());
  for (const int slot : list_subtree(root_, SIZE_MAX)) kept[slot] = true;
  free_slots_.clear();
  for (auto slot = static_cast<int>(nodes_.size()) - 1; slot >= 0; --slot) {
    if (!kept[slot]) free_slots_.push_back(slot);
  }
  return root_;
}

bool LongSearch::make_room(int slots) {
  if (std::ssize(free_slots_) >= slots) return true;
  const auto before = static_cast<int>(nodes_.size());
  const int after = std::min(2 * before, limits_.nodes);
  if (after - before < slots) return false;
  evaluator_.grow(after);
  nodes_.resize(after);
  for (int slot = after - 1; slot >= before; --slot) free_slots_.push_back(slot);
  return true;
}

void LongSearch::expand(int slot, const Predictions& outputs, size_t row) {
  Node& node = nodes_[slot];
  const NodeKind kind = outputs.kind.empty() ? NodeKind::decision : outputs.kind[row];
  node.arrival = outputs.transition(row);
  node.network_values = outputs.leaf_values(row);
  node.chance = kind == NodeKind::chance;
  node.varies = !outputs.varies.empty() && outputs.varies[row] != 0;
  if (!is_in_range(node.network_values[0]) || !is_in_range(node.arrival.rewards[0]))
    throw_invalid_prediction();
  if (kind == NodeKind::terminal || kind == NodeKind::horizon) return;
  if (!priors_.is_valid(row)) throw_invalid_prediction();
  const std::span priors(priors_.row(row), actions_);
  node.edges.reserve(std::ranges::count_if(priors, [](float prior) { return prior >= 0; }));
  for (int action = 0; action < actions_; ++action) {
    if (priors[action] >= 0) node.edges.push_back({action, priors[action]});
  }
}

LongSearch::Edge& LongSearch::select(Node& node, double spread) {
  if (!std::exchange(node.sorted, true))
    std::ranges::stable_sort(node.edges, std::greater(), &Edge::prior);
  const double exploration = kExploration * std::sqrt(node.visits);
  Edge* best = node.edges.data();
  double best_score = -INFINITY;
  double tried_prior = 0;
  for (Edge& edge : node.edges) {
    const int taken = edge.visits + edge.in_flight;
    // At a chance node, the outcome whose visits lag furthest behind its probability wins.
    double score = edge.prior / (taken + 0.5);
    if (!node.chance) {
      score = edge.visits > 0 ? (edge.q - node.mean) / spread
                              : -kUnvisitedPenalty * std::sqrt(tried_prior);
      score += exploration * edge.prior / (1 + taken) - kVirtualLoss * edge.in_flight / (1 + taken);
    }
    if (score > best_score) std::tie(best, best_score) = std::pair(&edge, score);
    if (taken == 0) break;  // the rest are less likely, and unvisited too
    tried_prior += edge.prior;
  }
  return *best;
}

int LongSearch::outcome_of(const Step& step) {
  const int known = step.edge->first_outcome;
  if (known != kNoNode && !nodes_[known].varies) return nodes_[known].visits > 0 ? known : kNoNode;
  const int spare = free_slots_.back();
  if (known != kNoNode) {
    Evaluator::Redraw drawn{step.node, step.edge->action, spare};
    evaluator_.redraw({&drawn, 1});
    if (drawn.slot != spare) {
      nodes_[drawn.slot].arrival.rewards = drawn.rewards;
      return nodes_[drawn.slot].visits > 0 ? drawn.slot : kNoNode;
    }
  }
  free_slots_.pop_back();
  nodes_[spare] = {.next_outcome = known, .varies = known != kNoNode};
  return step.edge->first_outcome = spare;
}

int LongSearch::descend(Path& path) {
  path.clear();
  double variance = 0;
  int at = root_;
  while (at != kNoNode && !nodes_[at].edges.empty() &&
         (limits_.depth == 0 || std::ssize(path) < limits_.depth)) {
    Node& node = nodes_[at];
    variance = (node.squared_deviations + kInheritedReturns * variance) /
               (node.visits + (path.empty() ? 0 : kInheritedReturns));
    // Equal returns differ by rounding, which must not pass for a preference.
    const double spread = std::max({std::sqrt(variance), 1e-5 * std::abs(node.mean), 1e-18});
    path.push_back({at, &select(node, spread)});
    at = outcome_of(path.back());
  }
  if (at == kNoNode) return kNoNode;
  for (const Step& step : path) ++step.edge->in_flight;
  return at;
}

void LongSearch::back_up(const Path& path, int leaf) {
  const auto add_return = [](Node& node, double found) {
    const double surprise = found - node.mean;
    node.mean += surprise / ++node.visits;
    node.squared_deviations += surprise * (found - node.mean);
  };
  PerPlayer returns = nodes_[leaf].network_values;
  add_return(nodes_[leaf], returns[0]);
  for (auto step = path.rbegin(); step != path.rend(); leaf = step++->node) {
    returns = nodes_[leaf].arrival.returns_before(returns, value_width_);
    Edge& edge = *step->edge;
    --edge.in_flight;
    edge.q += (returns[0] - edge.q) / ++edge.visits;
    add_return(nodes_[step->node], returns[0]);
  }
}

int LongSearch::simulate(int most) {
  PhaseScope scope(Phase::select);
  for (std::vector<int>* column : {&parents_, &leaf_actions_, &children_}) column->clear();
  int made = 0;
  for (; made < most; ++made) {
    Path& path = paths_[children_.size()];
    const int leaf = descend(path);
    if (leaf == kNoNode) break;
    if (nodes_[leaf].visits > 0) {
      back_up(path, leaf);
      continue;
    }
    parents_.push_back(path.back().node);
    leaf_actions_.push_back(path.back().edge->action);
    children_.push_back(leaf);
  }
  if (children_.empty()) return made;
  scope.move_to(Phase::network);
  evaluator_.recurrent(parents_, leaf_actions_, children_, leaves_);
  scope.move_to(Phase::backup);
  priors_.compute(children_.size(), leaves_.logits.data(), leaves_.legal);
  for (size_t row = 0; row < children_.size(); ++row) {
    expand(children_[row], leaves_, row);
    back_up(paths_[row], children_[row]);
  }
  return made;
}

SearchResult LongSearch::run(const Budget& budget, const StopSignal* stop) {
  // A batch's leaves are chosen without each other's results, so they are few beside the tree's.
  constexpr int kVisitsPerLeaf = 12;
  constexpr int kMostVisits = INT_MAX / 2;
  const Stopwatch searching;
  const int simulations = budget.simulations.value_or(kMostVisits);
  for (int made = 0; made < simulations && nodes_[root_].visits < kMostVisits;) {
    if (stop != nullptr) stop->check();
    double rows =
        std::min({nodes_[root_].visits / kVisitsPerLeaf, limits_.rows, simulations - made});
    if (budget.seconds) {
      const double seconds_left = *budget.seconds - budget.stopwatch.seconds();
      rows =
          std::min({rows, 1.0 + made, made * seconds_left / std::max(searching.seconds(), 1e-9)});
      if (seconds_left <= 0) break;
    }
    const int batch = std::max(static_cast<int>(rows), 1);
    if (!make_room(batch)) break;
    made += simulate(batch);
  }
  return summarize();
}

SearchResult LongSearch::summarize() const {
  const Node& root = nodes_[root_];
  SearchResult result{0, std::vector<int>(actions_), std::vector<float>(actions_),
                      std::vector<float>(actions_)};
  const auto visits = static_cast<float>(root.visits - 1);
  for (const Edge& edge : root.edges) {
    result.visits[edge.action] = edge.visits;
    result.q[edge.action] = static_cast<float>(edge.q);
    result.policy[edge.action] = visits > 0 ? static_cast<float>(edge.visits) / visits : edge.prior;
  }
  result.action = std::ranges::max(root.edges, {}, [](const Edge& edge) {
                    return std::tuple(edge.visits, edge.q, edge.prior);
                  }).action;
  result.root_value = result.target_value = static_cast<float>(root.mean);
  return result;
}

}  // namespace muzero
