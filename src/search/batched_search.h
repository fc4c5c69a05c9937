#pragma once

#include <numeric>
#include <utility>

#include "core/trace.h"
#include "muzero/error.h"
#include "search/four_nodes.h"
#include "search/player_values.h"
#include "search/priors.h"

namespace muzero {

[[noreturn]] inline void throw_invalid_prediction() {
  throw Error("the model gave the search a NaN or an infinity, or left it no legal action");
}

/// The limit is far beyond any real return, and small enough that sums over a tree stay finite.
inline bool is_in_range(float number) { return std::abs(number) < 1e25F; }

/// Raises the legal priors to a power, and normalises them again.
inline void apply_prior_temperature(std::span<float> priors, float exponent) {
  float total = 0;
  for (float& prior : priors) total += prior > 0 ? prior = std::pow(prior, exponent) : 0;
  for (float& prior : priors) prior /= prior > 0 ? total : 1;
}

/// The search loop that all selection rules share. It is a template so that a rule's `select` is
/// inlined into the descent. PuctRule explains what a rule provides.
template <class Rule>
class BatchedSearch final : public Search {
 public:
  BatchedSearch(const SearchSettings& settings, int actions, int capacity, const StopSignal* stop)
      : stop_(stop),
        simulations_(settings.simulations),
        max_depth_(settings.max_depth > 0 ? std::min(settings.max_depth, simulations_)
                                          : simulations_),
        actions_(actions),
        padded_actions_(padded_to_lanes(actions)),
        capacity_(capacity),
        prior_exponent_(static_cast<float>(1 / settings.prior_temperature)),
        rule_(settings, actions, capacity),
        trees_(capacity, Tree(settings, actions)),
        descents_(capacity),
        paths_(static_cast<size_t>(capacity) * max_depth_),
        descending_trees_(capacity),
        root_priors_(actions, capacity),
        leaf_priors_(actions, capacity),
        parent_slots_(capacity),
        leaf_actions_(capacity),
        leaf_slots_(capacity),
        leaves_(capacity, actions),
        results_(capacity, {0, std::vector<int>(actions), std::vector<float>(actions),
                            std::vector<float>(actions)}) {}

  std::span<const SearchResult> run(Evaluator& evaluator, int trees, const Predictions& roots,
                                    std::span<const uint8_t> legal,
                                    std::span<Random> noise) override {
    PhaseScope scope(Phase::select);
    const size_t width = roots.value_width;
    if (width != leaves_.value_width) use_per_player_values(static_cast<int>(width));
    root_priors_.compute(trees, roots.logits.data(), legal);
    for (int i = 0; i < trees; ++i) {
      if (!root_priors_.is_valid(i)) throw_invalid_prediction();
      float* priors = root_priors_.row(i);
      if (!noise.empty() && prior_exponent_ != 1)
        apply_prior_temperature({priors, padded_actions_}, prior_exponent_);
      const float value = roots.value[i * width];
      if (!is_in_range(value)) throw_invalid_prediction();
      rule_.plant(i, trees_[i], value, priors, noise.empty() ? nullptr : &noise[i]);
      if (width > 1) player_values_[i].plant({&roots.value[i * width], width});
    }
    outcomes_vary_ = false;
    for (int simulation = 0; simulation < simulations_; ++simulation) {
      if (stop_ != nullptr) stop_->check();
      descend(evaluator, trees, simulation);
      const size_t requests = request_leaves(trees, simulation + 1);
      scope.move_to(Phase::network);
      if (requests > 0) {
        evaluator.recurrent({parent_slots_.data(), requests}, {leaf_actions_.data(), requests},
                            {leaf_slots_.data(), requests}, leaves_);
      }
      scope.move_to(Phase::backup);
      leaf_priors_.compute(requests, leaves_.logits.data(), leaves_.legal);
      expand_and_back_up(trees, simulation + 1);
      scope.move_to(Phase::select);
    }
    for (int i = 0; i < trees; ++i) {
      trees_[i].summarize(results_[i]);
      rule_.conclude(i, trees_[i], root_priors_.row(i), results_[i]);
      if (width > 1) player_values_[i].summarize(results_[i]);
    }
    return {results_.data(), static_cast<size_t>(trees)};
  }

  bool samples_its_action() const override { return Rule::kSamplesItsAction; }

  std::vector<SearchNode> nodes(int number) const override {
    const Tree& tree = trees_[number];
    std::vector<SearchNode> list{{.slot = number,
                                  .visits = tree.node(0).visits,
                                  .network_value = tree.node(0).network_value}};
    for (int parent = 0; parent < std::ssize(list); ++parent) {
      const int index = list[parent].slot / capacity_;
      for (int edge = 0; edge < tree.node(index).groups * lanes::kCount; ++edge) {
        const int child = tree.child({index, edge});
        if (child == 0) continue;
        const EdgeGroup& group = tree.edges(index)[edge / lanes::kCount];
        const TreeNode& node = tree.node(child);
        list.push_back({parent, child * capacity_ + number, tree.action({index, edge}),
                        static_cast<int>(group.visits[edge % lanes::kCount]),
                        group.prior[edge % lanes::kCount], node.reward,
                        group.q[edge % lanes::kCount], node.network_value, node.chance});
      }
    }
    return list;
  }

 private:
  static constexpr bool kSelectsInFours = requires { &Rule::select_in_fours; };

  /// How far the current simulation has gone down one tree.
  struct Descent {
    int depth;
    int node;  // where the last step led; 0 if to an edge not yet expanded
  };

  void use_per_player_values(int players) {
    leaves_ = Predictions(capacity_, actions_, players);
    player_values_.assign(capacity_, PlayerValues(players, simulations_ + 1, actions_));
  }

  Tree::Step* path(int tree) { return &paths_[static_cast<size_t>(tree) * max_depth_]; }

  void take_edge(int tree, int depth, Tree::Step step) {
    path(tree)[depth] = step;
    descents_[tree] = {depth + 1, trees_[tree].child(step)};
  }

  /// Resamples the outcome for each descent that has just taken an edge with a random outcome.
  void redraw_outcomes(Evaluator& evaluator, int count, int new_node) {
    redraws_.clear();
    for (const int i : std::span(descending_trees_.data(), count)) {
      if (!trees_[i].node(descents_[i].node).varies) continue;
      const Tree::Step last = path(i)[descents_[i].depth - 1];
      redraws_.push_back(
          {last.node * capacity_ + i, trees_[i].action(last), new_node * capacity_ + i});
    }
    if (!redraws_.empty()) evaluator.redraw(redraws_);
    for (const Evaluator::Redraw& drawn : redraws_) {
      if (!is_in_range(drawn.rewards[0])) throw_invalid_prediction();
      const int i = drawn.parent % capacity_;
      const int node = descents_[i].node =
          drawn.slot == drawn.spare_slot ? 0 : drawn.slot / capacity_;
      if (node == 0) continue;
      trees_[i].set_reward(node, drawn.rewards[0]);
      if (!player_values_.empty()) player_values_[i].set_rewards(node, drawn.rewards);
    }
  }

  // All trees descend one level at a time. One tree's steps depend on each other and end
  // unpredictably, but the processor can overlap the steps of different trees.
  void descend(Evaluator& evaluator, int trees, int simulation) {
    std::iota(descending_trees_.begin(), descending_trees_.begin() + trees, 0);
    if constexpr (kSelectsInFours) {
      for (int i = 0; i < trees; ++i) descents_[i].node = 0;
      step_in_fours(trees, 0, [&](std::span<Selection> at_roots) {
        rule_.select_at_roots(at_roots, simulation);
      });
    } else {
      for (int i = 0; i < trees; ++i)
        take_edge(i, 0, {0, rule_.select_at_root(i, trees_[i], simulation)});
    }
    for (int depth = 1, count = trees; count > 0; ++depth) {
      if (HWY_UNLIKELY(outcomes_vary_)) redraw_outcomes(evaluator, count, simulation + 1);
      const int before = std::exchange(count, 0);
      for (const int i : std::span(descending_trees_.data(), before)) {
        const int node = descents_[i].node;
        descending_trees_[count] = i;
        count += static_cast<int>(node != 0) & static_cast<int>(trees_[i].node(node).groups != 0);
      }
      if constexpr (kSelectsInFours) {
        step_in_fours(count, depth,
                      [&](std::span<Selection> selections) { rule_.select_in_fours(selections); });
      } else {
        for (const int i : std::span(descending_trees_.data(), count)) {
          if (step_if_chance_node(i, depth)) continue;
          take_edge(i, depth, {descents_[i].node, rule_.select(i, trees_[i], descents_[i].node)});
        }
      }
    }
  }

  /// If the tree's descent is at a chance node, this takes an outcome and returns true.
  bool step_if_chance_node(int tree, int depth) {
    const int node = descents_[tree].node;
    if (HWY_LIKELY(!trees_[tree].node(node).chance)) return false;
    take_edge(tree, depth, {node, trees_[tree].select_outcome(node)});
    return true;
  }

  template <class Select>
  void step_in_fours(int count, int depth, const Select& select) {
    std::array<Selection, kMostSelections> selections;
    const auto node = [&](size_t n) -> NodeRef& {
      return selections[n / lanes::kCount].nodes[n % lanes::kCount];
    };
    for (int next = 0; next < count;) {
      size_t filled = 0;
      for (; filled < kMostSelections * lanes::kCount && next < count; ++next) {
        const int i = descending_trees_[next];
        if (!step_if_chance_node(i, depth)) node(filled++) = {i, &trees_[i], descents_[i].node};
      }
      size_t padded = filled;
      while (padded % lanes::kCount != 0) node(padded++) = node(0);
      select(std::span(selections.data(), padded / lanes::kCount));
      for (size_t n = 0; n < filled; ++n) {
        take_edge(node(n).index, depth,
                  {node(n).node, selections[n / lanes::kCount].edges[n % lanes::kCount]});
      }
    }
  }

  /// Lists the leaves to evaluate, and returns their count. A descent that ended on a terminal
  /// node, or at the depth limit, needs no evaluation.
  size_t request_leaves(int trees, int new_node) {
    size_t count = 0;
    for (int i = 0; i < trees; ++i) {
      if (descents_[i].node != 0) continue;
      const Tree::Step last = path(i)[descents_[i].depth - 1];
      parent_slots_[count] = last.node * capacity_ + i;
      leaf_actions_[count] = trees_[i].action(last);
      leaf_slots_[count++] = new_node * capacity_ + i;
    }
    return count;
  }

  void expand_and_back_up(int trees, int new_node) {
    const size_t width = leaves_.value_width;
    for (int i = 0, row = 0; i < trees; ++i) {
      Descent& descent = descents_[i];
      if (descent.node != 0) continue;
      const NodeKind kind = leaves_.kind.empty() ? NodeKind::decision : leaves_.kind[row];
      const bool terminal = kind == NodeKind::terminal;
      const bool gets_edges = !terminal && kind != NodeKind::horizon && descent.depth < max_depth_;
      const float value = terminal ? 0 : leaves_.value[row * width];
      const float reward = leaves_.reward[row * width];
      const float discount = leaves_.discount[row];
      if (!is_in_range(value) || !is_in_range(reward) || !(std::abs(discount) <= 1))
        throw_invalid_prediction();
      if (gets_edges && !leaf_priors_.is_valid(row)) throw_invalid_prediction();
      const bool varies = !leaves_.varies.empty() && leaves_.varies[row] != 0;
      outcomes_vary_ = outcomes_vary_ || varies;
      trees_[i].expand(path(i)[descent.depth - 1], new_node, reward, discount, value,
                       gets_edges ? leaf_priors_.row(row) : nullptr, kind == NodeKind::chance,
                       varies);
      if (width > 1) player_values_[i].expand(new_node, leaves_, row);
      descent.node = new_node;
      ++row;
    }
    if (width > 1) {
      for (int i = 0; i < trees; ++i)
        player_values_[i].back_up(trees_[i], path(i), descents_[i].depth, descents_[i].node);
      return;
    }
    for (int i = 0; i < trees; ++i)
      trees_[i].back_up(path(i), descents_[i].depth, descents_[i].node);
  }

  const StopSignal* stop_;
  bool outcomes_vary_ = false;  // anywhere in this run's trees
  int simulations_;
  int max_depth_;
  int actions_;
  size_t padded_actions_;
  int capacity_;
  float prior_exponent_;
  Rule rule_;
  std::vector<Tree> trees_;
  std::vector<PlayerValues> player_values_;  // by tree, if each player has a value
  std::vector<Evaluator::Redraw> redraws_;
  std::vector<Descent> descents_;
  std::vector<Tree::Step> paths_;
  std::vector<int> descending_trees_;
  Priors root_priors_, leaf_priors_;
  std::vector<int> parent_slots_, leaf_actions_, leaf_slots_;
  Predictions leaves_;
  std::vector<SearchResult> results_;
};

/// Makes `Rule` a value of search.algorithm. A rule's file calls this as it is loaded.
template <class Rule>
bool register_selection_rule(const std::string& name) {
  return register_search(name,
                         [](const SearchSettings& settings, int actions, int capacity,
                            const StopSignal* stop) -> std::unique_ptr<Search> {
                           return std::make_unique<BatchedSearch<Rule>>(settings, actions, capacity,
                                                                        stop);
                         });
}

}  // namespace muzero
