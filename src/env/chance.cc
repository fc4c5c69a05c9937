#include "env/chance.h"

#include <algorithm>

#include "core/bytes.h"

namespace muzero {

SampledStep sample_step(const Game& from, int action, Random& random) {
  SampledStep drawn{from.clone()};
  draw_outcome(drawn, random.next(), action);
  return drawn;
}

void draw_outcome(SampledStep& drawn, uint64_t seed, int action,
                  std::span<const float> action_vector, const Spaces& spaces) {
  drawn.varies = drawn.game->reseed(seed);
  drawn.outcome = take_action(*drawn.game, action, action_vector, spaces);
  if (!drawn.varies) return;
  if (const GameAdapter* adapter = adapter_of(*drawn.game))
    drawn.varies = adapter->last_step_used_randomness();
}

uint64_t OutcomeHasher::of(const Game& game, const Outcome& outcome) {
  if (outcome.terminated) return 0;
  game.observe(frame_);
  std::ranges::fill(legal_, 1);
  game.mask(legal_);
  return position_hash(frame_, legal_, game.player(), outcome.truncated);
}

uint64_t position_hash(std::span<const uint8_t> frame, std::span<const uint8_t> legal, int player,
                       bool truncated) {
  const uint64_t flags = 1 + 2 * player + (truncated ? 1 : 0);
  return extend_hash(extend_hash(flags, bytes_of(frame)), bytes_of(legal));
}

uint64_t hash_rewards(uint64_t hash, const Outcome& outcome) {
  return extend_hash(extend_hash(hash, bytes_of(outcome.rewards)), bytes_of(outcome.later_rewards));
}

uint64_t extend_hash(uint64_t hash, std::string_view bytes) {
  return Random(hash, Stream::check, std::hash<std::string_view>()(bytes)).next();
}

uint64_t extend_hash(uint64_t hash, const TimeStep& step) {
  hash += 2 * step.player + (step.outcome.ended() ? 1 : 0);
  hash = extend_hash(extend_hash(hash, bytes_of(step.frame)), bytes_of(step.legal));
  return hash_rewards(hash, step.outcome);
}

}  // namespace muzero
