#include "agent/factored_policy.h"

#include <algorithm>
#include <cmath>

#include "muzero/error.h"

namespace muzero {

FactoredPolicy::FactoredPolicy(std::span<const int> factors, std::span<const float> logits,
                               float temperature)
    : factors_(factors), probabilities_(logits.size()) {
  for (size_t first = 0; const int options : factors) {
    const float greatest = std::ranges::max(logits.subspan(first, options));
    double total = 0;
    for (size_t at = first; at < first + options; ++at)
      total += probabilities_[at] = std::exp((logits[at] - greatest) / temperature);
    if (!(total >= 1))
      throw Error("the model gave the search a NaN or an infinity, or left it no legal action");
    for (size_t at = first; at < first + options; ++at) probabilities_[at] /= total;
    first += options;
  }
}

void FactoredPolicy::write_mode(float* options) const {
  for (const double* first = probabilities_.data(); const int size : factors_) {
    *options++ = static_cast<float>(std::max_element(first, first + size) - first);
    first += size;
  }
}

void FactoredPolicy::draw(Random& random, float* options) const {
  for (const double* first = probabilities_.data(); const int size : factors_) {
    // The probabilities may sum to slightly less than 1, and the rest must not go to a masked
    // option.
    double left = random.uniform();
    for (int option = 0; option < size; ++option) {
      if (left >= 0 && first[option] > 0) *options = static_cast<float>(option);
      left -= first[option];
    }
    ++options;
    first += size;
  }
}

double FactoredPolicy::log_probability(const float* options) const {
  double sum = 0;
  for (const double* first = probabilities_.data(); const int size : factors_) {
    sum += std::log(first[static_cast<int>(*options++)]);
    first += size;
  }
  return sum;
}

}  // namespace muzero
