#pragma once

#include "env/plain_game.h"

namespace muzero {

struct PendulumState {
  double angle, angular_velocity;
  int64_t steps;

  bool is_valid() const { return is_count(steps); }
};

/// A port of Gymnasium's Pendulum-v1 that matches it step for step.
class Pendulum final : public PlainGame<Pendulum, PendulumState> {
 public:
  Spaces spaces() const override;
  void reset(uint64_t seed) override;
  Outcome steer(std::span<const float> action) override;
  void observe(std::span<uint8_t> frame) const override;
  Picture picture() const override;
};

}  // namespace muzero
