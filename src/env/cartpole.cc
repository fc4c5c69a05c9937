#include "env/cartpole.h"

#include <cmath>
#include <numbers>

#include "core/random.h"

namespace muzero {
namespace {

constexpr double kGravity = 9.8;
constexpr double kPoleMass = 0.1;
constexpr double kTotalMass = 1.0 + kPoleMass;
constexpr double kHalfLength = 0.5;
constexpr double kPoleMoment = kPoleMass * kHalfLength;
constexpr double kPush = 10;
constexpr double kTick = 0.02;
constexpr double kPositionLimit = 2.4;
constexpr double kAngleLimit = 12 * 2 * std::numbers::pi / 360;
constexpr int kTimeLimit = 500;

}  // namespace

Spaces CartPole::spaces() const { return {{{"observation", DataType::float32, {4}}}, 2}; }

void CartPole::reset(uint64_t seed) {
  Random random(seed, Stream::environment);
  const auto near_zero = [&] { return random.uniform(-0.05, 0.05); };
  state_ = {near_zero(), near_zero(), near_zero(), near_zero(), 0};
}

Outcome CartPole::step(int action) {
  auto& [position, velocity, angle, angular_velocity, steps] = state_;
  const double sine = std::sin(angle);
  const double cosine = std::cos(angle);
  const double push = action == 1 ? kPush : -kPush;
  const double drive =
      (push + kPoleMoment * (angular_velocity * angular_velocity) * sine) / kTotalMass;
  const double angular_acceleration =
      (kGravity * sine - cosine * drive) /
      (kHalfLength * (4.0 / 3.0 - kPoleMass * (cosine * cosine) / kTotalMass));
  const double acceleration = drive - kPoleMoment * angular_acceleration * cosine / kTotalMass;
  position += kTick * velocity;
  velocity += kTick * acceleration;
  angle += kTick * angular_velocity;
  angular_velocity += kTick * angular_acceleration;
  return {.rewards = {1, 0},
          .terminated = std::abs(position) > kPositionLimit || std::abs(angle) > kAngleLimit,
          .truncated = ++steps >= kTimeLimit};
}

void CartPole::observe(std::span<uint8_t> frame) const {
  const std::array values{static_cast<float>(state_.position), static_cast<float>(state_.velocity),
                          static_cast<float>(state_.angle),
                          static_cast<float>(state_.angular_velocity)};
  std::memcpy(frame.data(), values.data(), sizeof values);
}

}  // namespace muzero
