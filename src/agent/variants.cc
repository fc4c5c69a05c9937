#include "agent/variants.h"

#include <algorithm>

namespace muzero {

void ChanceEvaluator::recurrent(std::span<const int> parents, std::span<const int> actions,
                                std::span<const int> children, Predictions& out) {
  inner_->recurrent(parents, actions, children, out);
  const size_t width = spec_.policy_width();
  out.kind.resize(out.rows());
  out.legal.resize(out.logits.size());
  for (size_t row = 0; row < actions.size(); ++row) {
    const bool afterstate = actions[row] < spec_.actions.count;
    out.kind[row] = afterstate ? NodeKind::chance : NodeKind::decision;
    std::fill_n(std::fill_n(&out.legal[row * width], spec_.actions.count, afterstate ? 0 : 1),
                spec_.outcomes, afterstate ? 1 : 0);
    if (!afterstate) continue;
    std::ranges::fill(out.rewards_of(row), 0.0F);
    out.turn[row] = 0;
    out.discount[row] = 1;
  }
}

}  // namespace muzero
