#pragma once

#include <cmath>
#include <numbers>

namespace muzero {

/// The policy of one continuous action: a normal, truncated to −1 … 1, from two of the head's
/// outputs.
struct NormalPolicy {
  static constexpr float kScaleRange = 2;

  NormalPolicy(float raw_mean, float raw_scale, float least_scale)
      : mean(std::tanh(raw_mean)),
        openness(1 / (1 + std::exp(-raw_scale))),
        scale(least_scale + kScaleRange * openness) {}

  struct Fit {
    float loss, raw_mean_gradient, raw_scale_gradient;
  };

  /// The cross-entropy, less a constant, to weighted samples with this mean and mean square.
  Fit fit(float first_moment, float second_moment) const {
    constexpr float kHalfRoot2 = std::numbers::sqrt2_v<float> / 2;
    const auto density = [](float z) {
      return std::exp(-z * z / 2) * kHalfRoot2 * std::numbers::inv_sqrtpi_v<float>;
    };
    const float low = (-1 - mean) / scale;
    const float high = (1 - mean) / scale;
    const float mass = (std::erf(high * kHalfRoot2) - std::erf(low * kHalfRoot2)) / 2;
    const float spread = (second_moment - 2 * mean * first_moment + mean * mean) / (scale * scale);
    const float by_mean =
        ((mean - first_moment) / scale + (density(low) - density(high)) / mass) / scale;
    const float by_scale =
        (1 - spread + (low * density(low) - high * density(high)) / mass) / scale;
    return {spread / 2 + std::log(scale * mass), by_mean * (1 - mean * mean),
            by_scale * kScaleRange * openness * (1 - openness)};
  }

  float mean, openness, scale;
};

}  // namespace muzero
