#include "replay/validation.h"

#include <algorithm>

#include "core/bytes.h"

namespace muzero {

bool is_valid_episode(const Episode& episode, const ModelSpec& spec, size_t samples) {
  const size_t moves = episode.moves.size();
  const size_t actions = spec.actions.count;
  const auto is_action = [&](double number) { return number >= 0 && number < spec.actions.count; };
  const auto is_bounded = [](float number) { return std::abs(number) < 1e30F; };
  const auto is_move = [&](const Move& move) {
    return is_action(move.action) && move.player < spec.players && is_bounded(move.value) &&
           is_bounded(move.advantage) && is_count(move.weights_version) &&
           move.frame_end <= episode.frames.size() &&
           (spec.outcomes == 0 || spec.learns_codes() || move.chance < spec.outcomes);
  };
  return is_bounded(episode.final_value) && episode.ending <= Ending::truncated &&
         episode.rewards.size() == moves * spec.players &&
         std::ranges::all_of(episode.rewards, is_bounded) &&
         episode.policies.size() == moves * (samples > 0 ? samples : actions) &&
         episode.legal_bits.size() == moves * ((actions + 7) / 8) &&
         episode.samples.size() == moves * samples * std::max(spec.actions.dimensions, 1) &&
         episode.action_vectors.size() == moves * spec.actions.dimensions &&
         (spec.actions.continuous() || std::ranges::all_of(episode.samples, is_action)) &&
         std::ranges::all_of(episode.moves, is_move) &&
         std::ranges::is_sorted(episode.moves, {}, &Move::frame_end);
}

}  // namespace muzero
