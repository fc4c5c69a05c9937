#include "replay/validation.h"

#include <algorithm>
#include <cmath>

#include "core/bytes.h"

namespace muzero {
namespace {

bool is_bounded(float number) { return std::abs(number) < 1e30F; }

bool are_bounded(const std::vector<float>& numbers) {
  return std::ranges::all_of(numbers, is_bounded);
}

/// Whether each of these action vectors picks an option that its factor has.
bool has_valid_factors(const std::vector<float>& vectors, const ActionSpace& actions) {
  if (actions.factors.empty()) return true;
  for (size_t at = 0; at < vectors.size(); ++at) {
    const int factor = static_cast<int>(at % actions.vector_size()) - actions.dimensions;
    if (factor >= 0 &&
        !(vectors[at] >= 0 && vectors[at] < static_cast<float>(actions.factors[factor])))
      return false;
  }
  return true;
}

bool has_valid_player_values(const Episode& episode, const ModelSpec& spec) {
  const size_t width = spec.values_each_player() ? spec.players : 0;
  return episode.player_values.size() == episode.moves.size() * width &&
         episode.player_advantages.size() == episode.moves.size() * width &&
         episode.final_values.size() <= width && episode.final_player < spec.players &&
         are_bounded(episode.player_values) && are_bounded(episode.player_advantages) &&
         are_bounded(episode.final_values);
}

}  // namespace

bool is_valid_episode(const Episode& episode, const ModelSpec& spec, size_t samples) {
  const size_t moves = episode.moves.size();
  const size_t actions = spec.actions.count;
  const auto is_action = [&](double number) { return number >= 0 && number < spec.actions.count; };
  const auto is_move = [&](const Move& move) {
    return is_action(move.action) && move.player < spec.players && is_bounded(move.value) &&
           is_bounded(move.advantage) && is_count(move.weights_version) &&
           move.frame_end <= episode.frames.size() &&
           (spec.outcomes == 0 || spec.learns_codes() || move.chance < spec.outcomes);
  };
  return is_bounded(episode.final_value) && episode.ending <= Ending::truncated &&
         episode.rewards.size() == moves * spec.players && are_bounded(episode.rewards) &&
         episode.policies.size() == moves * (samples > 0 ? samples : actions) &&
         episode.legal_bits.size() == moves * ((actions + 7) / 8) &&
         episode.samples.size() == moves * samples * std::max(spec.actions.vector_size(), 1) &&
         episode.action_vectors.size() == moves * spec.actions.vector_size() &&
         has_valid_factors(episode.samples, spec.actions) &&
         has_valid_factors(episode.action_vectors, spec.actions) &&
         has_valid_player_values(episode, spec) &&
         (spec.actions.is_vector() || std::ranges::all_of(episode.samples, is_action)) &&
         std::ranges::all_of(episode.moves, is_move) &&
         std::ranges::is_sorted(episode.moves, {}, &Move::frame_end);
}

}  // namespace muzero
