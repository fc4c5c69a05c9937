#include "env/cartpole.h"

#include <cmath>
#include <numbers>

#include "core/canvas.h"
#include "core/random.h"
#include "env/registry.h"

namespace muzero {
namespace {

constexpr double kGravity = 9.8;
constexpr double kPoleMass = 0.1;
constexpr double kTotalMass = 1.0 + kPoleMass;
constexpr double kHalfLength = 0.5;
constexpr double kPoleMoment = kPoleMass * kHalfLength;
constexpr double kForce = 10;
constexpr double kSecondsPerStep = 0.02;
constexpr double kPositionLimit = 2.4;
constexpr double kAngleLimit = 12 * 2 * std::numbers::pi / 360;
constexpr int kTimeLimit = 500;

}  // namespace

Spaces CartPole::spaces() const {
  return {.observation = {{"observation", DataType::float32, {4}}},
          .actions = 2,
          .action_names = {"left", "right"}};
}

void CartPole::reset(uint64_t seed) {
  Random random(seed, Stream::environment);
  const auto near_zero = [&] { return random.uniform(-0.05, 0.05); };
  state_ = {near_zero(), near_zero(), near_zero(), near_zero(), 0};
}

Outcome CartPole::step(int action) {
  auto& [position, velocity, angle, angular_velocity, steps] = state_;
  const double sine = std::sin(angle);
  const double cosine = std::cos(angle);
  const double force = action == 1 ? kForce : -kForce;
  const double drive =
      (force + kPoleMoment * (angular_velocity * angular_velocity) * sine) / kTotalMass;
  const double angular_acceleration =
      (kGravity * sine - cosine * drive) /
      (kHalfLength * (4.0 / 3.0 - kPoleMass * (cosine * cosine) / kTotalMass));
  const double acceleration = drive - kPoleMoment * angular_acceleration * cosine / kTotalMass;
  position += kSecondsPerStep * velocity;
  velocity += kSecondsPerStep * acceleration;
  angle += kSecondsPerStep * angular_velocity;
  angular_velocity += kSecondsPerStep * angular_acceleration;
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

Picture CartPole::picture() const {
  constexpr double kPixelsPerMetre = 75;
  constexpr double kPolePixels = 2 * kHalfLength * kPixelsPerMetre;
  Canvas canvas(400, 140, 0xffffff);
  const Canvas::Point hinge{200 + kPixelsPerMetre * state_.position, 105};
  canvas.box({0, 118}, 400, 2, 0x9aa4b1);
  canvas.box({hinge.x - 20, 100}, 40, 18, 0x1c2128);
  canvas.line(hinge,
              {hinge.x + kPolePixels * std::sin(state_.angle),
               hinge.y - kPolePixels * std::cos(state_.angle)},
              6, 0xd9822b);
  return canvas.picture();
}

namespace {

const bool kCartPole = register_environment({"cartpole", open_game<CartPole>});

}  // namespace
}  // namespace muzero
