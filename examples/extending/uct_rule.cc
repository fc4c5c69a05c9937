// A selection rule: UCT, which tries every action once and then follows an upper confidence bound.

#include "search/batched_search.h"

namespace muzero {
namespace {

class UctRule {
 public:
  static constexpr bool kSamplesItsAction = false;

  UctRule(const SearchSettings& /*settings*/, int /*actions*/, int /*trees*/) {}

  static void plant(int /*index*/, Tree& tree, float value, float* priors, Random* /*noise*/) {
    tree.plant(value, priors, priors, 1);
  }

  static int select_at_root(int index, const Tree& tree, int /*simulation*/) {
    return select(index, tree, 0);
  }

  static int select(int /*index*/, const Tree& tree, int at) {
    const TreeNode& node = tree.node(at);
    int best = 0;
    double best_bound = -INFINITY;
    for (int edge = 0; edge < node.groups * lanes::kCount; ++edge) {
      const EdgeGroup& group = tree.edges(at)[edge / lanes::kCount];
      const int lane = edge % lanes::kCount;
      if (group.prior[lane] < 0) continue;  // not a legal action
      if (group.visits[lane] == 0) return edge;
      const double bound =
          group.q[lane] + std::sqrt(2 * std::log(node.visits) / group.visits[lane]);
      if (bound > best_bound) {
        best = edge;
        best_bound = bound;
      }
    }
    return best;
  }

  static void conclude(int /*index*/, const Tree& tree, const float* priors, SearchResult& result) {
    const auto simulations = static_cast<float>(tree.node(0).visits - 1);
    for (size_t action = 0; action < result.policy.size(); ++action) {
      result.policy[action] = simulations > 0
                                  ? static_cast<float>(result.visits[action]) / simulations
                                  : std::max(priors[action], 0.0F);
    }
    result.action =
        static_cast<int>(std::ranges::max_element(result.policy) - result.policy.begin());
    result.target_value = result.root_value;
  }
};

const bool kUctRule = register_selection_rule<UctRule>("uct");

}  // namespace
}  // namespace muzero
