#pragma once

#include "env/plain_game.h"

namespace muzero {

struct CartPoleState {
  double position, velocity, angle, angular_velocity;
  int64_t steps;

  bool is_valid() const { return is_count(steps); }
};

/// A port of Gymnasium's CartPole-v1 that matches it step for step.
class CartPole final : public PlainGame<CartPole, CartPoleState> {
 public:
  Spaces spaces() const override;
  void reset(uint64_t seed) override;
  Outcome step(int action) override;
  void observe(std::span<uint8_t> frame) const override;
  Picture picture() const override;
};

}  // namespace muzero
