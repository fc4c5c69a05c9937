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
        scale_fraction(1 / (1 + std::exp(-raw_scale))),
        scale(least_scale + kScaleRange * scale_fraction) {}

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
    const float squared_deviation =
        (second_moment - 2 * mean * first_moment + mean * mean) / (scale * scale);
    const float mean_gradient =
        ((mean - first_moment) / scale + (density(low) - density(high)) / mass) / scale;
    const float scale_gradient =
        (1 - squared_deviation + (low * density(low) - high * density(high)) / mass) / scale;
    return {squared_deviation / 2 + std::log(scale * mass), mean_gradient * (1 - mean * mean),
            scale_gradient * kScaleRange * scale_fraction * (1 - scale_fraction)};
  }

  float mean, scale_fraction, scale;
};

}  // namespace muzero
