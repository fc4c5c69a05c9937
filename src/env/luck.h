#pragma once

// Stepping copies of a game so that they cannot foresee the episode's own luck.

#include "env/environment.h"

namespace muzero {

/// For an adapter that finds a game's generators by itself, and so can tell which steps vary.
class WatchesLuck {
 public:
  virtual ~WatchesLuck() = default;
  virtual bool last_step_drew_luck() const = 0;
  /// Whether the game itself draws its hidden state afresh, which no adapter can do for it.
  virtual bool has_own_reseed() const = 0;
};

struct DrawnStep {
  std::unique_ptr<Game> game;
  Outcome outcome;
  /// Whether the same action could have led elsewhere.
  bool varies = false;
};

/// Steps a copy of `from`, with luck of its own.
DrawnStep draw_step(const Game& from, int action, Random& luck);

/// Tells the outcomes of one action apart, by all that the players can see of them but rewards.
class PositionKeys {
 public:
  PositionKeys(size_t frame_bytes, size_t actions) : frame_(frame_bytes), legal_(actions) {}

  uint64_t of(const Game& game, const Outcome& outcome);

 private:
  std::vector<uint8_t> frame_, legal_;
};

/// Folds `bytes` into a hash of what came before.
uint64_t extend_hash(uint64_t hash, std::string_view bytes);
/// The same for a step's position and rewards.
uint64_t extend_hash(uint64_t hash, const TimeStep& step);

}  // namespace muzero
