#include "search/long_search.h"

#include <climits>

#include "core/random.h"
#include "search/batched_search.h"

namespace muzero {
namespace {

// These four constants are in standard deviations of a node's returns.
constexpr double kExploration = 3;
constexpr double kUnvisitedPenalty = 0.5;
constexpr double kVirtualLoss = 1;
/// The most that a move's Q counts as below the node's mean. If the best move has steady returns
/// the deviation shrinks, and without this limit one unlucky draw would rule another move out for
/// good.
constexpr double kGreatestShortfall = 3;
/// A node's variance starts from its parent's, which has the weight of this many returns.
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

void LongSearch::plant(const Predictions& root, std::span<const uint8_t> legal,
                       PositionKey position_key) {
  position_key_ = std::move(position_key);
  slots_by_key_.clear();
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
  std::vector<bool> listed;
  const auto list_subtree = [&](int top, size_t most) {
    std::vector<int> slots{top};
    listed.assign(nodes_.size(), false);
    listed[top] = true;
    for (size_t next = 0; next < slots.size() && slots.size() < most; ++next) {
      for (const int child : children_of(slots[next])) {
        // A child with a single visit has no subtree worth keeping, so it is not compared.
        if (listed[child] || (most != SIZE_MAX && nodes_[child].visits <= 1)) continue;
        listed[child] = true;
        slots.push_back(child);
      }
    }
    return slots;
  };
  const std::vector<int> near_root = list_subtree(root_, kMostCompared);
  const auto found = std::ranges::find_if(near_root, matches);
  if (found == near_root.end()) return std::nullopt;
  root_ = *found;
  list_subtree(root_, SIZE_MAX);
  std::erase_if(slots_by_key_, [&](const auto& entry) { return !listed[entry.second]; });
  free_slots_.clear();
  for (auto slot = static_cast<int>(nodes_.size()) - 1; slot >= 0; --slot) {
    if (!listed[slot]) free_slots_.push_back(slot);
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
  if (kind == NodeKind::terminal) node.proven = ProvenRange::exactly(0);
  if (kind == NodeKind::terminal || kind == NodeKind::horizon) return;
  if (!priors_.is_valid(row)) throw_invalid_prediction();
  const std::span priors(priors_.row(row), actions_);
  node.edges.reserve(std::ranges::count_if(priors, [](float prior) { return prior >= 0; }));
  for (int action = 0; action < actions_; ++action) {
    if (priors[action] >= 0) node.edges.push_back({action, priors[action]});
  }
}

void LongSearch::find_terminal_moves(int slot) {
  constexpr int kMostStepsPerVisit = 8;
  Node& node = nodes_[slot];
  if (node.terminal_moves_checked || terminal_check_seconds_ <= 0 ||
      node.visits < std::ssize(node.edges) / kMostStepsPerVisit)
    return;
  node.terminal_moves_checked = true;
  const Stopwatch stopwatch;
  std::vector<int> actions(node.edges.size());
  std::ranges::transform(node.edges, actions.begin(), &Edge::action);
  for (size_t i = 0; const std::optional<float> reward : evaluator_.final_rewards(slot, actions)) {
    if (reward && !is_in_range(*reward)) throw_invalid_prediction();
    if (reward) prove(node, node.edges[i], ProvenRange::exactly(*reward));
    ++i;
  }
  terminal_check_seconds_ -= stopwatch.seconds();
}

void LongSearch::prove(Node& node, Edge& edge, const ProvenRange& range) const {
  if (std::exchange(edge.proven, range) == range) return;
  edge.q = range.clamp(edge.q);
  // Bounds do not pass up to the node with per-player values, since they cover only the mover, nor
  // to a chance node, which does not pick its best child.
  if (value_width_ > 1 || node.chance) return;
  node.proven = range;
  for (const Edge& other : node.edges) node.proven = node.proven.or_else(other.proven);
  node.mean = node.proven.clamp(node.mean);
}

// A shared child also learns from descents through its other parents. A running mean of this node's
// own descents would miss that, so its value is computed afresh from its children's, as in KataGo.
void LongSearch::recompute_from_children(Node& node) {
  double sum = node.network_values[0];
  for (Edge& edge : node.edges) {
    if (edge.visits == 0) continue;
    if (const Node& child = nodes_[edge.first_outcome]; !child.varies) {
      const float reward = child.arrival.rewards[0], discount = child.arrival.discount;
      prove(node, edge, child.proven.before(reward, discount));
      edge.q = edge.proven.clamp(reward + discount * child.mean);
    }
    sum += edge.visits * edge.q;
  }
  node.mean = node.proven.clamp(sum / node.visits);
}

LongSearch::Edge& LongSearch::select(Node& node, double spread) {
  if (!std::exchange(node.sorted, true))
    std::ranges::stable_sort(node.edges, std::greater(), &Edge::prior);
  const double exploration = kExploration * std::sqrt(node.visits);
  Edge* best = node.edges.data();
  Edge* first_untried = nullptr;
  double best_score = -INFINITY;
  double tried_prior = 0;
  for (Edge& edge : node.edges) {
    const int taken = edge.visits + edge.in_flight;
    if (taken == 0 && !edge.has_value()) {
      if (first_untried != nullptr) continue;  // only the likeliest untried move competes
      first_untried = &edge;
    }
    // At a chance node, the outcome whose visits lag furthest behind its probability wins.
    double score = edge.prior / (taken + 0.5);
    if (!node.chance) {
      score = edge.has_value() ? std::max((edge.q - node.mean) / spread, -kGreatestShortfall)
                               : -kUnvisitedPenalty * std::sqrt(tried_prior);
      score += exploration * edge.prior / (1 + taken) - kVirtualLoss * edge.in_flight / (1 + taken);
      score = std::min(score, (edge.proven.greatest - node.mean) / spread);
    }
    if (score > best_score) std::tie(best, best_score) = std::pair(&edge, score);
    tried_prior += edge.prior;
  }
  // If the best move is already at its proven upper bound, an untried move is more informative.
  return first_untried != nullptr && best->q >= best->proven.greatest ? *first_untried : *best;
}

int LongSearch::transposition_of(const Step& step, int spare) {
  const std::optional<uint64_t> position = position_key_(step.node, step.edge->action);
  if (!position) return spare;
  // Only positions of one depth are shared, so the graph has no cycles.
  const uint64_t key = Random(*position, Stream::game_copies, nodes_[step.node].depth).next();
  return slots_by_key_.try_emplace(key, spare).first->second;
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
  } else if (const int shared = position_key_ ? transposition_of(step, spare) : spare;
             shared != spare) {
    step.edge->first_outcome = shared;
    return nodes_[shared].visits > 0 ? shared : kNoNode;
  }
  free_slots_.pop_back();
  nodes_[spare] = {
      .next_outcome = known, .depth = nodes_[step.node].depth + 1, .varies = known != kNoNode};
  return step.edge->first_outcome = spare;
}

int LongSearch::descend(Path& path) {
  path.clear();
  double variance = 0;
  int at = root_;
  while (at != kNoNode && !nodes_[at].edges.empty() &&
         (limits_.depth == 0 || std::ssize(path) < limits_.depth)) {
    find_terminal_moves(at);
    Node& node = nodes_[at];
    if (position_key_) recompute_from_children(node);
    variance = (node.squared_deviations + kInheritedReturns * variance) /
               (node.visits + (path.empty() ? 0 : kInheritedReturns));
    // The lower bound keeps rounding errors among equal returns from looking like a preference.
    const double spread = std::max({std::sqrt(variance), 1e-5 * std::abs(node.mean), 1e-18});
    path.push_back({at, &select(node, spread)});
    at = outcome_of(path.back());
  }
  if (at == kNoNode) return kNoNode;
  for (const Step& step : path) ++step.edge->in_flight;
  return at;
}

void LongSearch::back_up(const Path& path, int leaf) {
  const auto add_return = [](Node& node, float& found) {
    found = static_cast<float>(node.proven.clamp(found));
    const double delta = found - node.mean;
    node.mean += delta / ++node.visits;
    node.squared_deviations += delta * (found - node.mean);
  };
  PerPlayer returns = nodes_[leaf].network_values;
  add_return(nodes_[leaf], returns[0]);
  for (auto step = path.rbegin(); step != path.rend(); leaf = step++->node) {
    const Node& child = nodes_[leaf];
    returns = child.arrival.returns_before(returns, value_width_);
    Edge& edge = *step->edge;
    if (!child.varies) {
      prove(nodes_[step->node], edge,
            child.proven.before(child.arrival.rewards[0], child.arrival.discount));
    }
    --edge.in_flight;
    edge.q = edge.proven.clamp(edge.q + (returns[0] - edge.q) / ++edge.visits);
    add_return(nodes_[step->node], returns[0]);
    if (position_key_) recompute_from_children(nodes_[step->node]);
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
  // A batch's leaves are chosen without each other's results, so a batch is kept small compared
  // with the root's visits.
  constexpr int kVisitsPerLeaf = 12;
  constexpr int kMostVisits = INT_MAX / 2;
  const Stopwatch searching;
  const int simulations = budget.simulations.value_or(kMostVisits);
  // Checking every move for a game end is costly in a slow game, so a timed search limits it.
  constexpr double kTerminalCheckTimeShare = 0.25;
  terminal_check_seconds_ = budget.seconds ? 0 : INFINITY;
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
    const Stopwatch simulating;
    made += simulate(batch);
    terminal_check_seconds_ += kTerminalCheckTimeShare * simulating.seconds();
  }
  return summarize();
}

/// The most visited move, unless the proven bounds show that another is better.
const LongSearch::Edge& LongSearch::best_at_root() const {
  const std::vector<Edge>& edges = nodes_[root_].edges;
  double best_q = -INFINITY;
  for (const Edge& edge : edges) best_q = edge.has_value() ? std::max(best_q, edge.q) : best_q;
  const Edge& most_visited = *std::ranges::max_element(edges, {}, [&](const Edge& edge) {
    return std::tuple(edge.proven.greatest >= best_q, edge.visits, edge.q, edge.prior);
  });
  const Edge& safest =
      *std::ranges::max_element(edges, {}, [](const Edge& edge) { return edge.proven.least; });
  return safest.proven.least > most_visited.q ? safest : most_visited;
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
  result.action = best_at_root().action;
  result.root_value = result.target_value = static_cast<float>(root.mean);
  return result;
}

}  // namespace muzero
