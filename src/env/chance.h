#pragma once

// Samples the outcomes of a stochastic game by stepping reseeded clones of it, so that a search
// cannot foresee the random outcomes of the real episode.

#include "env/environment.h"
#include "env/game_adapter.h"

namespace muzero {

/// A clone of a game after one sampled step.
struct SampledStep {
  std::unique_ptr<Game> game;
  Outcome outcome;
  /// Whether the same action could have had a different outcome.
  bool varies = false;
};

/// Clones `from`, reseeds the clone from `random`, and steps it.
SampledStep sample_step(const Game& from, int action, Random& random);
/// Reseeds the game in `drawn`, and steps it. `spaces` is needed only for an action vector.
void draw_outcome(SampledStep& drawn, uint64_t seed, int action,
                  std::span<const float> action_vector = {}, const Spaces& spaces = {});

/// Hashes everything that the players can see after a step, except the rewards, to tell the
/// outcomes of one action apart.
class OutcomeHasher {
 public:
  OutcomeHasher(size_t frame_bytes, size_t actions) : frame_(frame_bytes), legal_(actions) {}

  uint64_t of(const Game& game, const Outcome& outcome);

 private:
  std::vector<uint8_t> frame_, legal_;
};

/// The hash that OutcomeHasher gives a position of an episode that has not terminated.
uint64_t position_hash(std::span<const uint8_t> frame, std::span<const uint8_t> legal, int player,
                       bool truncated = false);

/// Folds `bytes` into a hash of what came before.
uint64_t extend_hash(uint64_t hash, std::string_view bytes);
uint64_t hash_rewards(uint64_t hash, const Outcome& outcome);
/// Folds in a time step's observation, mask, player, rewards and whether the episode ended.
uint64_t extend_hash(uint64_t hash, const TimeStep& step);

}  // namespace muzero
