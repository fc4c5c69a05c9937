// The parts of Episode that turn its rewards and search results into value targets.

#include <algorithm>

#include "replay/episode.h"

namespace muzero {

int Episode::end_of_n_steps(int move, int steps, bool of_action) const {
  int end = of_action ? move + 1 : move;
  const int limit = move + std::min(steps, length() - move);
  // With a large n, this scan would cost almost as much as the sum if it were not unrolled.
#pragma GCC unroll 8
  for (; end < limit; ++end)
    if (moves[end].explored) break;
  return end;
}

int Episode::end_of_lambda_return(int move, int steps, bool of_action) const {
  const int limit = move + std::min(steps, length() - move);
  int end = of_action ? move + 1 : move;
  while (end < limit && !next_is_stale(end)) ++end;
  return end;
}

float Episode::value_target(int move, int steps, float discount, bool of_action) const {
  if (ends_truncated_log(move)) return moves[move].value;
  const int end = end_of_n_steps(move, steps, of_action);
  return return_over(move, end, discount, value_before(end));
}

float Episode::lambda_return(int move, int steps, float discount, float lambda,
                             bool of_action) const {
  if (ends_truncated_log(move)) return moves[move].value;
  const int end = end_of_lambda_return(move, steps, of_action);
  PlayerValue after = value_before(end);
  const size_t width = players();
  for (int at = end - 1; at >= move; --at) {
    const Move& made = moves[at];
    const float move_return = discounted_return(
        {&rewards[at * width], width}, static_cast<int>(width), made.player, discount, after);
    if (of_action && at == move) return move_return;
    // As in Retrace, only the return's difference from the search's Q counts. Otherwise the value
    // would be that of the noisy policy that played, and not of the one that the search proposes.
    const float td_error = move_return - made.value - made.advantage;
    const float on_policy = 1 - static_cast<float>(made.off_policy) / Move::kWhollyOffPolicy;
    // The agent would not have chosen a random move, so a loss from one is ignored. A gain counts,
    // since such moves find most rare rewards, which must reach the positions before them.
    const float gain =
        made.explored ? std::max(move_return - made.value, 0.0F) : on_policy * td_error;
    after = {made.player, made.value + lambda * gain};
  }
  return after.value;
}

PerPlayer Episode::player_values_before(int move) const {
  PerPlayer values{};
  std::ranges::copy(move < length() ? entries_of(player_values, move) : std::span(final_values),
                    values.begin());
  return values;
}

PerPlayer Episode::player_returns_over(int move, float discount, const PerPlayer& after) const {
  const int count = players();
  const int next = move + 1 < length() ? moves[move + 1].player : final_player;
  const PlayerTransition transition{rewards_from_mover(move), discount,
                                    (next - moves[move].player + count) % count};
  return transition.returns_before(after, count);
}

// This follows `lambda_return`, with the mover deciding for all whether a random move went well.
PerPlayer Episode::player_returns(int move, int steps, float discount, float lambda,
                                  bool of_action) const {
  if (ends_truncated_log(move)) return player_values_before(move);
  const int end = lambda < 1 ? end_of_lambda_return(move, steps, of_action)
                             : end_of_n_steps(move, steps, of_action);
  PerPlayer returns = player_values_before(end);
  for (int at = end - 1; at >= move; --at) {
    returns = player_returns_over(at, discount, returns);
    if (lambda == 1 || (of_action && at == move)) continue;
    const Move& made = moves[at];
    const std::span<const float> values = entries_of(player_values, at);
    const std::span<const float> advantages = entries_of(player_advantages, at);
    float trace = 1 - static_cast<float>(made.off_policy) / Move::kWhollyOffPolicy;
    if (made.explored) trace = returns[0] > values[0] ? 1 : 0;
    for (size_t seat = 0; seat < values.size(); ++seat) {
      const float expected = values[seat] + (made.explored ? 0 : advantages[seat]);
      returns[seat] = values[seat] + lambda * trace * (returns[seat] - expected);
    }
  }
  return returns;
}

float Episode::agreement_with_search(int move) const {
  const std::span<const float> shares = policy(move);
  const std::span<const float> drawn = samples_of(move);
  const std::span<const float> taken = action_vector(move);
  if (taken.empty()) {
    // An action with a quarter of the most likely action's probability still counts in full.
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
  float distance_of_taken = 0;
  float distance_of_samples = 0;
  for (size_t i = 0; i < drawn.size(); ++i) {
    const size_t dimension = i % taken.size();
    const size_t next = (i + taken.size()) % drawn.size();
    distance_of_taken += (taken[dimension] - drawn[i]) * (taken[dimension] - drawn[i]);
    distance_of_samples += (drawn[next] - drawn[i]) * (drawn[next] - drawn[i]);
  }
  const float near_enough = kNearEnough * distance_of_samples;
  return distance_of_taken > near_enough ? near_enough / distance_of_taken : 1;
}

}  // namespace muzero
