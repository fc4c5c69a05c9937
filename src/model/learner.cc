#include "model/learner.h"

#include <algorithm>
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

double OptimizerSettings::clip_factor(double norm) const {
  return clip_norm > 0 && norm > clip_norm ? clip_norm / norm : 1;
}

Batch::Batch(const ModelSpec& spec, int rows, int moves)
    : rows(rows),
      unroll_steps(spec.steps_for(moves)),
      inputs(static_cast<size_t>(rows) * spec.input.size()),
      actions(static_cast<size_t>(rows) * unroll_steps),
      reward(actions.size(), 1),
      turn(actions.size(), 2),
      end(spec.predicts_end ? actions.size() : 0, 2),
      policy(actions.size() + rows, spec.policy_width()),
      value(actions.size() + rows, 1),
      controls(actions.size() * spec.controls) {
  if (!spec.has_consistency() && !spec.learns_codes()) return;
  later_inputs.resize(inputs.size() * moves);
  later_weights.resize(static_cast<size_t>(rows) * moves);
}

Losses& Losses::operator+=(const Losses& other) {
  policy += other.policy;
  value += other.value;
  reward += other.reward;
  consistency += other.consistency;
  return *this;
}

LearnerState LearnerState::starting_from(Weights weights) {
  const std::vector<float> zeros(weights.parameters.size());
  return {std::move(weights), zeros, zeros};
}

}  // namespace muzero
