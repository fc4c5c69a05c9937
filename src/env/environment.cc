#include "env/environment.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero {
namespace {

constexpr int kMaxActions = 1 << 20;
constexpr int kMaxValues = 1 << 26;

/// An Environment made of independent Game objects.
class GameBatch final : public Environment {
 public:
  GameBatch(const GameFactory& make_game, Spaces spaces, int games, Purpose purpose)
      : spaces_(std::move(spaces)) {
    for (int i = 0; i < games; ++i) games_.push_back(make_game(purpose));
  }

  void reset(int game, uint64_t seed, TimeStep& step) override {
    games_[game]->reset(seed);
    fill_time_step(*games_[game], {}, step);
  }
  void step(std::span<const int> actions, std::span<TimeStep> steps) override {
    for (size_t i = 0; i < games_.size(); ++i) {
      if (actions[i] == kNoAction) continue;
      Game& game = *games_[i];
      const Outcome outcome = spaces_.low.empty()
                                  ? game.step(actions[i])
                                  : game.steer(scale_to_bounds(steps[i].action_vector, spaces_));
      fill_time_step(game, outcome, steps[i]);
    }
  }
  std::optional<std::string> save(int game) const override { return games_[game]->save(); }
  bool restore(int game, std::string_view state) override {
    try {
      games_[game]->restore(state);
    } catch (const ForeignState&) {
      return false;
    }
    return true;
  }
  std::unique_ptr<Game> clone(int game) const override { return games_[game]->clone(); }
  std::string text(int game) const override { return games_[game]->text(); }
  Picture picture(int game) const override { return games_[game]->picture(); }

 private:
  static void fill_time_step(const Game& game, const Outcome& outcome, TimeStep& step) {
    step.outcome = outcome;
    step.player = game.player();
    game.observe(step.frame);
    std::ranges::fill(step.legal, 1);
    game.mask(step.legal);
  }

  Spaces spaces_;
  std::vector<std::unique_ptr<Game>> games_;
};

bool is_permutation_of(std::vector<int> indices, size_t size) {
  std::ranges::sort(indices);
  return std::ranges::equal(indices, std::views::iota(0, static_cast<int>(size)));
}

/// Checks the action bounds, action names, chance outcomes and symmetries.
void check_optional_fields(const Spaces& spaces) {
  const auto bounded = [](float low, float high) {
    return std::isfinite(low) && std::isfinite(high) && low <= high;
  };
  if (!std::ranges::equal(spaces.low, spaces.high, bounded) ||
      (!spaces.low.empty() && (spaces.actions != 1 || spaces.players != 1))) {
    throw InputError(
        "a continuous action needs finite bounds in order, one player, and a count of actions of "
        "1");
  }
  if (!spaces.action_names.empty() && std::ssize(spaces.action_names) != spaces.actions)
    throw InputError("the environment must name all of its actions, or none");
  if (spaces.chance_outcomes < 0 || spaces.chance_outcomes > UINT16_MAX)
    throw InputError("the environment may have at most 65,535 chance outcomes");
  for (const Symmetry& symmetry : spaces.symmetries) {
    if (spaces.observation.size() == 1 && spaces.low.empty() &&
        is_permutation_of(symmetry.values, spaces.observation[0].values()) &&
        is_permutation_of(symmetry.actions, spaces.actions) &&
        is_permutation_of(symmetry.outcomes, spaces.chance_outcomes))
      continue;
    throw InputError(
        "a symmetry must rearrange all the values of a single tensor, all the discrete actions and "
        "all the chance outcomes");
  }
}

}  // namespace

void check_spaces(const Spaces& spaces) {
  if (spaces.players < 1 || spaces.players > 2) {
    throw InputError(fmt::format(
        "the environment has {} players, and only one or two are supported", spaces.players));
  }
  if (spaces.actions < 1 || spaces.actions > kMaxActions) {
    throw InputError(fmt::format("the environment has {} actions, and may have from 1 to {}",
                                 spaces.actions, with_commas(kMaxActions)));
  }
  if (spaces.observation.empty()) throw InputError("the environment has no observation");
  for (const TensorSpec& tensor : spaces.observation) {
    double values = 1;
    for (const int extent : tensor.shape) values *= std::max(extent, 0);
    if (values < 1 || values > kMaxValues) {
      throw InputError(fmt::format("the observation '{}' must have from 1 to {} values",
                                   tensor.name, with_commas(kMaxValues)));
    }
  }
  check_optional_fields(spaces);
}

std::string check_action_bounds(const Spaces& spaces) {
  constexpr double kVeryWide = 1e6;
  constexpr double kUnbounded = 1e15;
  double widest = 0;
  for (size_t i = 0; i < spaces.low.size(); ++i)
    widest = std::max(widest, double{spaces.high[i]} - spaces.low[i]);
  if (widest < kVeryWide) return "";
  std::string problem = fmt::format(
      "an action's bounds are {:g} apart, and the agent spreads its actions over all of that "
      "range: "
      "give the action space the bounds that sensible actions have",
      widest);
  if (widest >= kUnbounded) throw InputError(problem);
  return problem;
}

EnvironmentSource batched(const GameFactory& make_game) {
  const Spaces spaces = make_game(Purpose::training)->spaces();
  check_spaces(spaces);
  return {spaces, [make_game, spaces](int games, Purpose purpose) {
            return std::make_unique<GameBatch>(make_game, spaces, games, purpose);
          }};
}

std::vector<float> scale_to_bounds(std::span<const float> action_vector, const Spaces& spaces) {
  std::vector<float> action(action_vector.size());
  for (size_t i = 0; i < action_vector.size(); ++i)
    action[i] = std::lerp(spaces.low[i], spaces.high[i], (action_vector[i] + 1) / 2);
  return action;
}

int random_action(TimeStep& step, Random& random) {
  for (float& number : step.action_vector) number = static_cast<float>(random.uniform(-1, 1));
  return random_legal_action(step.legal, random);
}

int random_legal_action(std::span<const uint8_t> legal, Random& random) {
  int to_skip = random.below(static_cast<int>(legal.size() - std::ranges::count(legal, 0)));
  for (size_t action = 0; action < legal.size(); ++action) {
    if (legal[action] != 0 && to_skip-- == 0) return static_cast<int>(action);
  }
  throw Error("the environment allows no action, though its episode has not ended");
}

}  // namespace muzero
