#include "env/chance.h"

#include <algorithm>

#include "core/bytes.h"

namespace muzero {

SampledStep sample_step(const Game& from, int action, Random& random) {
  SampledStep drawn{from.clone()};
  drawn.varies = drawn.game->reseed(random.next());
  drawn.outcome = drawn.game->step(action);
  if (!drawn.varies) return drawn;
  if (const auto* tracker = dynamic_cast<const RandomnessTracker*>(drawn.game.get()))
    drawn.varies = tracker->last_step_used_randomness();
  return drawn;
}

uint64_t OutcomeHasher::of(const Game& game, const Outcome& outcome) {
  if (outcome.terminated) return 0;
  game.observe(frame_);
  std::ranges::fill(legal_, 1);
  game.mask(legal_);
  const uint64_t flags = 1 + 2 * game.player() + (outcome.truncated ? 1 : 0);
  return extend_hash(extend_hash(flags, bytes_of(frame_)), bytes_of(legal_));
}

uint64_t extend_hash(uint64_t hash, std::string_view bytes) {
  return Random(hash, Stream::check, std::hash<std::string_view>()(bytes)).next();
}

uint64_t extend_hash(uint64_t hash, const TimeStep& step) {
  hash += 2 * step.player + (step.outcome.ended() ? 1 : 0);
  hash = extend_hash(extend_hash(hash, bytes_of(step.frame)), bytes_of(step.legal));
  return extend_hash(hash, bytes_of(step.outcome.rewards));
}

}  // namespace muzero
