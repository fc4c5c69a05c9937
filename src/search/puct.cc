#include "search/puct.h"

#include "search/batched_search.h"

namespace muzero {

PuctRule::PuctRule(const SearchSettings& settings, int actions, int capacity)
    : settings_(settings), normalizers_(capacity), dirichlet_draws_(actions) {
  for (int visits = 0; visits <= settings.simulations + 1; ++visits) {
    const double growth = std::log((visits + settings.puct_base + 1) / settings.puct_base);
    exploration_.push_back(static_cast<float>(std::sqrt(visits) * (settings.puct_init + growth)));
  }
  if (const std::vector<double>& bounds = settings.value_bounds; !bounds.empty()) {
    std::ranges::fill(normalizers_, normalizer_between(static_cast<float>(bounds[0]),
                                                       static_cast<float>(bounds[1])));
  }
}

void PuctRule::plant(int /*index*/, Tree& tree, float value, float* priors, Random* noise) {
  if (noise != nullptr && settings_.dirichlet_share > 0) {
    double total = 0;
    for (size_t action = 0; action < dirichlet_draws_.size(); ++action) {
      // With a small alpha a draw can underflow to zero.
      dirichlet_draws_[action] =
          priors[action] < 0 ? 0 : noise->gamma(settings_.dirichlet_alpha) + 1e-300;
      total += dirichlet_draws_[action];
    }
    for (size_t action = 0; action < dirichlet_draws_.size(); ++action) {
      if (priors[action] < 0) continue;
      priors[action] = static_cast<float>(std::lerp(
          double{priors[action]}, dirichlet_draws_[action] / total, settings_.dirichlet_share));
    }
  }
  tree.plant(value, priors, priors, 1);
}

void PuctRule::conclude(int /*index*/, const Tree& /*tree*/, const float* priors,
                        SearchResult& result) const {
  const auto simulations = static_cast<float>(settings_.simulations);
  for (size_t action = 0; action < result.policy.size(); ++action) {
    result.policy[action] = simulations > 0
                                ? static_cast<float>(result.visits[action]) / simulations
                                : std::max(priors[action], 0.0F);
  }
  result.action = static_cast<int>(std::ranges::max_element(result.policy) - result.policy.begin());
  result.target_value = result.root_value;
}

const bool kPuctRule = register_selection_rule<PuctRule>("puct");

}  // namespace muzero
