#include "env/pendulum.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "core/canvas.h"
#include "core/random.h"
#include "env/registry.h"

namespace muzero {
namespace {

using std::numbers::pi;
constexpr float kMaxTorque = 2;
constexpr double kMaxSpeed = 8;
constexpr double kGravity = 10;
constexpr double kSecondsPerStep = 0.05;
constexpr int kTimeLimit = 200;

}  // namespace

Spaces Pendulum::spaces() const {
  return {.observation = {{"observation", DataType::float32, {3}}},
          .actions = 1,
          .low = {-kMaxTorque},
          .high = {kMaxTorque}};
}

void Pendulum::reset(uint64_t seed) {
  Random random(seed, Stream::environment);
  state_ = {random.uniform(-pi, pi), random.uniform(-1, 1), 0};
}

Outcome Pendulum::steer(std::span<const float> action) {
  auto& [angle, speed, steps] = state_;
  // The torque stays in single precision, as it does in Gymnasium.
  const float torque = std::clamp(action[0], -kMaxTorque, kMaxTorque);
  const double wrapped_angle = std::remainder(angle, 2 * pi);
  const double cost =
      wrapped_angle * wrapped_angle + 0.1 * (speed * speed) + 0.001F * (torque * torque);
  speed = std::clamp(speed + (1.5 * kGravity * std::sin(angle) + 3 * torque) * kSecondsPerStep,
                     -kMaxSpeed, kMaxSpeed);
  angle += speed * kSecondsPerStep;
  return {.rewards = {static_cast<float>(-cost), 0}, .truncated = ++steps >= kTimeLimit};
}

void Pendulum::observe(std::span<uint8_t> frame) const {
  const std::array values{static_cast<float>(std::cos(state_.angle)),
                          static_cast<float>(std::sin(state_.angle)),
                          static_cast<float>(state_.angular_velocity)};
  std::memcpy(frame.data(), values.data(), sizeof values);
}

Picture Pendulum::picture() const {
  Canvas canvas(200, 200, 0xffffff);
  canvas.line({100, 100}, {100 - 80 * std::sin(state_.angle), 100 - 80 * std::cos(state_.angle)},
              14, 0xd9822b);
  canvas.disc({100, 100}, 4, 0x1c2128);
  return canvas.picture();
}

namespace {

const bool kPendulum = register_environment({"pendulum", open_game<Pendulum>});

}  // namespace
}  // namespace muzero
