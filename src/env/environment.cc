#include "env/environment.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/text.h"
#include "env/game_adapter.h"
#include "muzero/error.h"

namespace muzero {
namespace {

constexpr int kMaxActions = 1 << 20;
constexpr size_t kMaxFactors = 1000;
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
    step_together(*games_[0], [&] {
      for (size_t i = 0; i < games_.size(); ++i) {
        if (actions[i] == kNoAction) continue;
        Game& game = *games_[i];
        fill_time_step(game, take_action(game, actions[i], steps[i].action_vector, spaces_),
                       steps[i]);
      }
    });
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
  std::string action_name(int game, int action) const override {
    const GameAdapter* adapter = adapter_of(*games_[game]);
    return adapter != nullptr ? adapter->action_name(action) : "";
  }

 private:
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
      (!spaces.low.empty() && spaces.factors.empty() && spaces.actions != 1)) {
    throw InputError(
        "a continuous action needs finite bounds in order, and a count of actions of 1");
  }
  if (spaces.factors.size() > kMaxFactors) {
    throw InputError(fmt::format("an action has {} factors, and may have at most {}",
                                 spaces.factors.size(), with_commas(kMaxFactors)));
  }
  if (!spaces.factors.empty() &&
      (std::ranges::min(spaces.factors) < 1 ||
       std::reduce(spaces.factors.begin(), spaces.factors.end(), int64_t{0}) != spaces.actions)) {
    throw InputError("each factor needs an option, and the count of actions must be their sum");
  }
  if (!spaces.action_names.empty() && std::ssize(spaces.action_names) != spaces.actions)
    throw InputError("the environment must name all of its actions, or none");
  if (spaces.chance_outcomes < 0 || spaces.chance_outcomes > UINT16_MAX)
    throw InputError("the environment may have at most 65,535 chance outcomes");
  for (const Symmetry& symmetry : spaces.symmetries) {
    if (spaces.observation.size() == 1 && spaces.action_vector_size() == 0 &&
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
  if (spaces.players < 1 || spaces.players > kMostPlayers) {
    throw InputError(fmt::format("the environment has {} players, and may have from 1 to {}",
                                 spaces.players, kMostPlayers));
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
  std::vector<float> action(action_vector.begin(), action_vector.end());
  for (size_t i = 0; i < std::min(action.size(), spaces.low.size()); ++i)
    action[i] = std::lerp(spaces.low[i], spaces.high[i], (action_vector[i] + 1) / 2);
  return action;
}

Outcome take_action(Game& game, int action, std::span<const float> action_vector,
                    const Spaces& spaces) {
  if (action_vector.empty()) return game.step(action);
  return game.steer(scale_to_bounds(action_vector, spaces));
}

void fill_time_step(const Game& game, const Outcome& outcome, TimeStep& step) {
  step.outcome = outcome;
  step.player = game.player();
  game.observe(step.frame);
  std::ranges::fill(step.legal, 1);
  game.mask(step.legal);
}

bool is_legal(const TimeStep& step, int action) {
  if (step.factors.empty()) return step.legal.at(action) != 0;
  size_t first = 0;
  for (size_t at = step.action_vector.size() - step.factors.size();
       const int options : step.factors) {
    if (step.legal.at(first + static_cast<size_t>(step.action_vector[at++])) == 0) return false;
    first += options;
  }
  return true;
}

int random_action(TimeStep& step, Random& random) {
  auto number = step.action_vector.begin();
  for (; number != step.action_vector.end() - std::ssize(step.factors); ++number)
    *number = static_cast<float>(random.uniform(-1, 1));
  if (step.factors.empty()) return random_legal_action(step.legal, random);
  for (std::span<const uint8_t> legal = step.legal; const int options : step.factors) {
    *number++ = static_cast<float>(random_legal_action(legal.first(options), random));
    legal = legal.subspan(options);
  }
  return 0;
}

int random_legal_action(std::span<const uint8_t> legal, Random& random) {
  int to_skip = random.below(static_cast<int>(legal.size() - std::ranges::count(legal, 0)));
  for (size_t action = 0; action < legal.size(); ++action) {
    if (legal[action] != 0 && to_skip-- == 0) return static_cast<int>(action);
  }
  throw Error("the environment allows no action, though its episode has not ended");
}

}  // namespace muzero
