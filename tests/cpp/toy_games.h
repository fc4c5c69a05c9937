#pragma once

#include <algorithm>
#include <memory>

#include "env/environment.h"
#include "env/plain_game.h"

namespace muzero {

struct Pile {
  int stones;
  int player;
};

/// Take one or two stones; whoever takes the last wins. Leaving three or seven earns another
/// turn, so the players do not alternate.
class ExtraTurns final : public PlainGame<ExtraTurns, Pile> {
 public:
  static constexpr int kMostStones = 8;

  Spaces spaces() const override {
    return {{{"pile", DataType::uint8, {kMostStones + 1}}}, 2, 2, false};
  }
  void reset(uint64_t seed) override { state_ = {1 + static_cast<int>(seed % kMostStones), 0}; }
  int player() const override { return state_.player; }
  void mask(std::span<uint8_t> legal) const override { legal[1] = state_.stones > 1 ? 1 : 0; }
  void observe(std::span<uint8_t> frame) const override {
    std::ranges::fill(frame, 0);
    frame[state_.stones] = 1;
  }
  Outcome step(int action) override {
    state_.stones -= action + 1;
    Outcome outcome{.terminated = state_.stones == 0};
    if (outcome.terminated)
      outcome.rewards = state_.player == 0 ? std::array{1.0F, -1.0F} : std::array{-1.0F, 1.0F};
    if (state_.stones % 4 != 3) state_.player = 1 - state_.player;
    return outcome;
  }
};

/// An environment whose games are each constructed from `arguments`.
template <class Toy, class... Arguments>
EnvironmentSource source_of(Arguments... arguments) {
  return batched([=](Purpose) { return std::make_unique<Toy>(arguments...); });
}

inline std::vector<uint8_t> legal_moves(const Game& game) {
  std::vector<uint8_t> legal(game.spaces().actions, 1);
  game.mask(legal);
  return legal;
}

/// What the position is worth to the player to move, under best play.
inline float minimax(const Game& game);

/// What `action` is worth to the player who takes it, under best play.
inline float minimax(const Game& game, int action) {
  const std::unique_ptr<Game> next = game.clone();
  const Outcome outcome = next->step(action);
  if (outcome.ended()) return outcome.rewards[game.player()];
  const float best = minimax(*next);
  return next->player() == game.player() ? best : -best;
}

inline float minimax(const Game& game) {
  float best = -1;
  const std::vector<uint8_t> legal = legal_moves(game);
  for (int action = 0; action < std::ssize(legal); ++action) {
    if (legal[action] != 0) best = std::max(best, minimax(game, action));
  }
  return best;
}

}  // namespace muzero
