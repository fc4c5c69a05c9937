#include "model/optimizer.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace muzero {

double OptimizerSettings::rate_at(double progress, double learned) const {
  progress = std::clamp(progress, 0.0, 1.0);
  const double warmed = warmup_from == WarmupStart::first_update ? learned : progress;
  const double rate = learning_rate * (warmed < warmup ? warmed / warmup : 1);
  switch (schedule) {
    case Schedule::linear:
      return rate * std::lerp(1.0, final_factor, progress);
    case Schedule::cosine:
      return rate * std::lerp(final_factor, 1.0, (1 + std::cos(std::numbers::pi * progress)) / 2);
    case Schedule::exponential:
      return rate * std::pow(final_factor, progress);
    case Schedule::constant:
      break;
  }
  return rate;
}

OptimizerStep OptimizerSettings::step(int64_t number, double rate, double norm) const {
  constexpr double kAdamEpsilon = 1e-8;
  // A step of Adam's has a root mean square of about 0.2 × rate, and Muon is stable at twice that.
  constexpr double kMuonStepSize = 0.4;
  const auto steps = static_cast<double>(number);
  const bool adam = name != OptimizerKind::sgd;
  const bool decoupled = name == OptimizerKind::adamw || name == OptimizerKind::muon;
  const auto single = [](double value) { return static_cast<float>(value); };
  return {.adam = adam,
          .gradient_factor = single(clip_norm > 0 && norm > clip_norm ? clip_norm / norm : 1),
          .penalty = single(decoupled ? 0 : weight_decay),
          .shrink = single(decoupled ? 1 - rate * weight_decay : 1),
          .rate = single(adam ? rate / (1 - std::pow(momentum, steps)) : rate),
          .beta1 = single(momentum),
          .beta2 = single(beta2),
          .second_correction = single(1 / std::sqrt(1 - std::pow(beta2, steps))),
          .epsilon = single(kAdamEpsilon),
          .muon_rate = single(name == OptimizerKind::muon ? kMuonStepSize * rate : 0)};
}

}  // namespace muzero
