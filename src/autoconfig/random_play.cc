#include "autoconfig/random_play.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace muzero {
namespace {

std::vector<float> numbers_of(const uint8_t* frame, const Spaces& spaces) {
  std::vector<float> numbers;
  for (const TensorSpec& tensor : spaces.observation) {
    const size_t first = numbers.size();
    if (first + tensor.values() > RandomPlay::kLargestObservation) return {};
    numbers.resize(first + tensor.values());
    if (tensor.type == DataType::uint8) {
      std::copy_n(frame, tensor.values(), &numbers[first]);
    } else {
      std::memcpy(&numbers[first], frame, tensor.bytes());
    }
    frame += tensor.bytes();
  }
  return numbers;
}

}  // namespace

RandomPlay::RandomPlay(const EnvironmentSource& source, const ProbeLimits& limits) {
  std::map<int, size_t> episode_of_game;
  moves = follow_random_play(source, kMoves, limits, [&](const RandomStep& step) {
    const Outcome& outcome = step.now.outcome;
    if (step.action == kNoAction) {
      episode_of_game[step.game] = episodes.size();
      episodes.emplace_back();
    }
    RandomEpisode& episode = episodes[episode_of_game.at(step.game)];
    episode.observations.push_back(numbers_of(step.now.frame.data(), source.spaces));
    if (step.action == kNoAction) return;
    episode.moves.push_back({step.action, step.now.action_vector, outcome.rewards[0]});
    episode.terminated = outcome.terminated;
    for (const float reward : outcome.rewards)
      largest_reward = std::max<double>(largest_reward, std::abs(reward));
  });
}

bool RandomPlay::pays_to_survive() const {
  const auto is_rewarded = [](const RandomMove& move) { return move.reward > 0; };
  int64_t rewarded = 0;
  for (const RandomEpisode& episode : episodes)
    rewarded += std::ranges::count_if(episode.moves, is_rewarded);
  return 2 * rewarded > moves && std::ranges::any_of(episodes, &RandomEpisode::terminated);
}

}  // namespace muzero
