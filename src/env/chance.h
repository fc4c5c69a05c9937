#pragma once

// Samples the outcomes of a stochastic game by stepping reseeded clones of it, so that a search
// cannot foresee the random outcomes of the real episode.

#include "env/environment.h"

namespace muzero {

/// Implemented by an adapter that finds a game's random generators by itself, and so can tell which
/// steps used them.
class RandomnessTracker {
 public:
  virtual ~RandomnessTracker() = default;
  virtual bool last_step_used_randomness() const = 0;
  /// Whether the game resamples its hidden state itself, which no adapter can do for it.
  virtual bool has_own_reseed() const = 0;
};

/// A clone of a game after one sampled step.
struct SampledStep {
  std::unique_ptr<Game> game;
  Outcome outcome;
  /// Whether the same action could have had a different outcome.
  bool varies = false;
};

/// Clones `from`, reseeds the clone from `random`, and steps it.
SampledStep sample_step(const Game& from, int action, Random& random);

/// Hashes everything that the players can see after a step, except the rewards, to tell the
/// outcomes of one action apart.
class OutcomeHasher {
 public:
  OutcomeHasher(size_t frame_bytes, size_t actions) : frame_(frame_bytes), legal_(actions) {}

  uint64_t of(const Game& game, const Outcome& outcome);

 private:
  std::vector<uint8_t> frame_, legal_;
};

/// Folds `bytes` into a hash of what came before.
uint64_t extend_hash(uint64_t hash, std::string_view bytes);
/// Folds in a time step's observation, mask, player, rewards and whether the episode ended.
uint64_t extend_hash(uint64_t hash, const TimeStep& step);

}  // namespace muzero
