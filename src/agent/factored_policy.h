#pragma once

#include <span>
#include <vector>

#include "core/random.h"

namespace muzero {

/// A policy over multi-discrete actions, with an independent softmax for each factor. The chosen
/// options are written as floats, since they are part of an action vector.
class FactoredPolicy {
 public:
  /// A masked option's logit is −∞. The logits are divided by the temperature.
  FactoredPolicy(std::span<const int> factors, std::span<const float> logits,
                 float temperature = 1);

  void write_mode(float* options) const;
  void draw(Random& random, float* options) const;
  double log_probability(const float* options) const;

 private:
  std::span<const int> factors_;
  std::vector<double> probabilities_;
};

}  // namespace muzero
