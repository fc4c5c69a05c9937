#include "core/random.h"

#include <cmath>
#include <numbers>

namespace muzero {

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

// Marsaglia and Tsang's rejection method, with their boost for shapes below 1.
double Random::gamma(double shape) {
  const double boost = shape < 1 ? std::pow(uniform(), 1 / shape) : 1;
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const double x = normal();
    const double root = 1 + x / std::sqrt(9 * d);
    const double v = root * root * root;
    if (v > 0 && std::log(uniform()) < x * x / 2 + d - d * v + d * std::log(v))
      return boost * d * v;
  }
}

}  // namespace muzero
