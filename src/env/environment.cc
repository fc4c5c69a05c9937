#include "env/environment.h"

#include <algorithm>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero {
namespace {

constexpr int kMostActions = 1 << 20;
constexpr int kMostValues = 1 << 26;

class GameBatch final : public Environment {
 public:
  GameBatch(const GameMaker& make_game, int games, Purpose purpose) {
    for (int i = 0; i < games; ++i) games_.push_back(make_game(purpose));
  }

  void reset(int game, uint64_t seed, TimeStep& step) override {
    games_[game]->reset(seed);
    report(*games_[game], {}, step);
  }
  void step(std::span<const int> actions, std::span<TimeStep> steps) override {
    for (size_t i = 0; i < games_.size(); ++i) {
      if (actions[i] != kNoAction) report(*games_[i], games_[i]->step(actions[i]), steps[i]);
    }
  }
  std::optional<std::string> save(int game) const override { return games_[game]->save(); }
  void restore(int game, std::string_view state) override { games_[game]->restore(state); }
  std::unique_ptr<Game> clone(int game) const override { return games_[game]->clone(); }

 private:
  static void report(const Game& game, const Outcome& outcome, TimeStep& step) {
    step.outcome = outcome;
    step.player = game.player();
    game.observe(step.frame);
    std::ranges::fill(step.legal, 1);
    game.mask(step.legal);
  }

  std::vector<std::unique_ptr<Game>> games_;
};

}  // namespace

void check_spaces(const Spaces& spaces) {
  if (spaces.players < 1 || spaces.players > 2) {
    throw InputError(concat("the environment has ", spaces.players,
                            " players, and only one or two are supported"));
  }
  if (spaces.actions < 1 || spaces.actions > kMostActions) {
    throw InputError(concat("the environment has ", spaces.actions,
                            " actions, and may have from 1 to ", with_commas(kMostActions)));
  }
  if (spaces.observation.empty()) throw InputError("the environment has no observation");
  for (const TensorSpec& tensor : spaces.observation) {
    double values = 1;
    for (const int extent : tensor.shape) values *= std::max(extent, 0);
    if (values < 1 || values > kMostValues) {
      throw InputError(concat("the observation '", tensor.name, "' must have from 1 to ",
                              with_commas(kMostValues), " values"));
    }
  }
}

EnvironmentSource batched(const GameMaker& make_game) {
  const Spaces spaces = make_game(Purpose::training)->spaces();
  check_spaces(spaces);
  return {spaces, [make_game](int games, Purpose purpose) {
            return std::make_unique<GameBatch>(make_game, games, purpose);
          }};
}

int random_legal_action(std::span<const uint8_t> legal, Random& random) {
  int to_skip = random.below(static_cast<int>(legal.size() - std::ranges::count(legal, 0)));
  for (size_t action = 0; action < legal.size(); ++action) {
    if (legal[action] != 0 && to_skip-- == 0) return static_cast<int>(action);
  }
  throw Error("the environment allows no action, though its episode has not ended");
}

}  // namespace muzero
