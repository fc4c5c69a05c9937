// The parts of Episode that turn its rewards and search results into value targets.

#include <algorithm>

#include "replay/episode.h"

namespace muzero {

float Episode::value_target(int move, int steps, float discount, bool of_action) const {
  // A logged episode's final_value is not kept up to date, but the value of its last move is.
  if (logged() && ending == Ending::truncated && move + 1 == length()) return moves[move].value;
  int end = of_action ? move + 1 : move;
  const int limit = move + std::min(steps, length() - move);
  // With a long n, this scan would otherwise cost much of what the sum does.
#pragma GCC unroll 8
  for (; end < limit; ++end)
    if (moves[end].explored) break;
  return return_over(move, end, discount, value_before(end));
}

float Episode::lambda_return(int move, int steps, float discount, float lambda,
                             bool of_action) const {
  if (logged() && ending == Ending::truncated && move + 1 == length()) return moves[move].value;
  const int limit = move + std::min(steps, length() - move);
  int end = of_action ? move + 1 : move;
  while (end < limit && !next_is_stale(end)) ++end;
  PlayerValue after = value_before(end);
  const size_t width = players();
  for (int at = end - 1; at >= move; --at) {
    const Move& made = moves[at];
    const float of_move = discounted_return({&rewards[at * width], width}, static_cast<int>(width),
                                            made.player, discount, after);
    if (of_action && at == move) return of_move;
    // As in Retrace, only what the search did not foresee counts. Otherwise the value would be that
    // of the noisy policy that played, and not of the one that the search proposes.
    const float surprise = of_move - made.value - made.advantage;
    const float on_policy = 1 - static_cast<float>(made.off_policy) / Move::kWhollyOffPolicy;
    // The agent would not have made a random move, so it bears none of the cost. But a rare reward
    // is mostly found by such moves, and must reach the positions before them.
    const float gain = made.explored ? std::max(of_move - made.value, 0.0F) : on_policy * surprise;
    after = {made.player, made.value + lambda * gain};
  }
  return after.value;
}

float Episode::agreement_with_search(int move) const {
  const std::span<const float> shares = policy(move);
  const std::span<const float> drawn = samples_of(move);
  const std::span<const float> taken = action_vector(move);
  if (taken.empty()) {
    // An action with a quarter of the favourite's share still counts in full.
    constexpr float kLeastFullShare = 0.25F;
    const int action = moves[move].action;
    const size_t edge = drawn.empty()
                            ? action
                            : std::ranges::find(drawn, static_cast<float>(action)) - drawn.begin();
    const float share = edge < shares.size() ? shares[edge] : 0;
    return std::min(share / (kLeastFullShare * std::ranges::max(shares)), 1.0F);
  }
  // A continuous action fits if it is about as near to the samples as they are to each other.
  constexpr float kNearEnough = 1.5F;
  float of_taken = 0;
  float of_sample = 0;
  for (size_t i = 0; i < drawn.size(); ++i) {
    const size_t dimension = i % taken.size();
    const size_t next = (i + taken.size()) % drawn.size();
    of_taken += (taken[dimension] - drawn[i]) * (taken[dimension] - drawn[i]);
    of_sample += (drawn[next] - drawn[i]) * (drawn[next] - drawn[i]);
  }
  const float near_enough = kNearEnough * of_sample;
  return of_taken > near_enough ? near_enough / of_taken : 1;
}

}  // namespace muzero
