#include "train/logged_episodes.h"

#include <algorithm>
#include <ranges>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero {

Episode episode_from(const std::vector<LoggedMove>& moves, int64_t number, const Spaces& spaces,
                     const Network& network, const SearchSettings& search) {
  constexpr int kNoActorsGame = -1;
  Episode episode{kNoActorsGame, number};
  const size_t samples = samples_for(network, search);
  for (const auto& [step, action] : moves) {
    std::string problem = problem_with(step, spaces);
    if (problem.empty() && (action < 0 || action >= spaces.actions || step.legal[action] == 0))
      problem = "its action is not allowed";
    if (!problem.empty())
      throw InputError(
          concat("logged episode ", number, ", step ", episode.length(), ": ", problem));
    std::vector<float> policy(samples > 0 ? samples : spaces.actions);
    policy[samples > 0 ? 0 : action] = 1;
    std::vector<float> sampled;
    for (size_t i = 0; i < samples; ++i) {
      step.control.empty()
          ? sampled.push_back(static_cast<float>(action))
          : void(sampled.insert(sampled.end(), step.control.begin(), step.control.end()));
    }
    episode.add({.action = action,
                 .reward = step.outcome.rewards[0],
                 .player = static_cast<uint8_t>(step.player),
                 .chance = static_cast<uint16_t>(step.outcome.chance)},
                step.frame, policy, step.legal, sampled, step.control);
  }
  episode.ending = moves.back().step.outcome.terminated ? Ending::terminated : Ending::truncated;
  // Nothing is known of what followed a cut, so targets stop at the last position's own value.
  episode.moves.back().explored = episode.ending == Ending::truncated ? 1 : 0;
  float gain = 0;  // the first player's
  for (Move& move : std::views::reverse(episode.moves)) {
    const float side = move.player == 0 ? 1 : -1;
    gain = side * move.reward + std::abs(network.discount) * gain;
    move.value = side * gain;
  }
  return episode;
}

}  // namespace muzero
