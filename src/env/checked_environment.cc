#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/text.h"
#include "env/environment.h"
#include "muzero/error.h"

namespace muzero {
namespace {

/// Wraps an environment, and checks each of its time steps and pictures.
class CheckedEnvironment final : public Environment {
 public:
  CheckedEnvironment(std::unique_ptr<Environment> inner, Spaces spaces, int games)
      : inner_(std::move(inner)), spaces_(std::move(spaces)), moves_(games) {}

  void reset(int game, uint64_t seed, TimeStep& step) override {
    inner_->reset(game, seed, step);
    moves_[game] = step.starting ? -1 : 0;
    check_step(game, step);
  }
  void step(std::span<const int> actions, std::span<TimeStep> steps) override {
    inner_->step(actions, steps);
    for (int game = 0; game < std::ssize(actions); ++game) {
      if (actions[game] == kNoAction) continue;
      ++moves_[game];
      check_step(game, steps[game]);
    }
  }
  std::optional<std::string> save(int game) const override { return inner_->save(game); }
  bool restore(int game, std::string_view state) override { return inner_->restore(game, state); }
  std::unique_ptr<Game> clone(int game) const override { return inner_->clone(game); }
  void prepare_to_show() override { inner_->prepare_to_show(); }
  std::string text(int game) const override { return inner_->text(game); }
  std::string action_name(int game, int action) const override {
    return inner_->action_name(game, action);
  }
  Picture picture(int game) const override {
    constexpr int kMaxSide = 16'384;
    Picture drawn = inner_->picture(game);
    const auto [shorter, longer] = std::minmax(drawn.width, drawn.height);
    if (shorter < 0 || longer > kMaxSide || drawn.rgb.size() != size_t{3} * shorter * longer)
      throw EnvironmentError(fmt::format(
          "a picture needs three bytes for each pixel, and at most {} pixels to a side", kMaxSide));
    return drawn;
  }

 private:
  void check_step(int game, const TimeStep& step) const {
    const std::string problem = time_step_problem(step, spaces_);
    if (!problem.empty())
      throw EnvironmentError(fmt::format("at step {} of an episode, {}", moves_[game], problem));
  }

  std::unique_ptr<Environment> inner_;
  Spaces spaces_;
  std::vector<int64_t> moves_;
};

}  // namespace

std::string time_step_problem(const TimeStep& step, const Spaces& spaces) {
  const uint8_t* bytes = step.frame.data();
  for (const TensorSpec& tensor : spaces.observation) {
    for (size_t i = 0; tensor.type == DataType::float32 && i < tensor.values(); ++i) {
      float value = 0;
      std::memcpy(&value, bytes + i * sizeof value, sizeof value);
      if (!std::isfinite(value))
        return fmt::format("value {} of '{}' is {}", i, tensor.name,
                           std::isnan(value) ? "NaN" : "infinite");
    }
    bytes += tensor.bytes();
  }
  for (int player = 0; player < spaces.players; ++player) {
    if (const float reward = step.outcome.reward(player); !std::isfinite(reward))
      return fmt::format("the reward is {}", std::isnan(reward) ? "NaN" : "infinite");
  }
  if (step.outcome.chance < 0 || step.outcome.chance >= std::max(spaces.chance_outcomes, 1))
    return fmt::format("the chance outcome is {}, of {}", step.outcome.chance,
                       spaces.chance_outcomes);
  if (step.player < 0 || step.player >= spaces.players)
    return fmt::format("player {} is to move, of {}", step.player, spaces.players);
  if (step.outcome.ended()) return "";
  if (std::ranges::max(step.legal) == 0) return "the action mask allows no action";
  std::span<const uint8_t> legal = step.legal;
  for (size_t factor = 0; factor < spaces.factors.size(); ++factor) {
    if (std::ranges::max(legal.first(spaces.factors[factor])) == 0)
      return fmt::format("the action mask allows no option for part {} of the action", factor);
    legal = legal.subspan(spaces.factors[factor]);
  }
  return "";
}

EnvironmentSource with_step_checks(EnvironmentSource source) {
  check_spaces(source.spaces);
  source.user_defined = true;
  source.make = [make = source.make, spaces = source.spaces](int games, Purpose purpose) {
    return std::make_unique<CheckedEnvironment>(make(games, purpose), spaces, games);
  };
  return source;
}

}  // namespace muzero
