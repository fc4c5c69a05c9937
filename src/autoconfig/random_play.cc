#include "autoconfig/random_play.h"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <map>
#include <utility>

#include "core/bytes.h"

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

double share_of_moves(const RandomPlay& play, bool (*test)(const RandomMove&)) {
  int64_t passed = 0;
  for (const RandomEpisode& episode : play.episodes)
    passed += std::ranges::count_if(episode.moves, test);
  return static_cast<double>(passed) / std::max(play.moves, 1);
}

}  // namespace

RandomPlay::RandomPlay(const EnvironmentSource& source, const ProbeLimits& limits) {
  follow(source.spaces, [&](const OnStep& on_step) {
    return follow_random_play(source, kMoves, limits, on_step);
  });
}

RandomPlay::RandomPlay(const EpisodeLog& log, const Spaces& spaces) {
  follow(spaces,
         [&](const OnStep& on_step) { return follow_logged_play(log, spaces, kMoves, on_step); });
}

void RandomPlay::follow(const Spaces& spaces, const std::function<int(const OnStep&)>& play) {
  std::map<int, size_t> episode_of_game, hash_of_game;
  // Timing starts at the first observation, which leaves out opening the games.
  Stopwatch stopwatch;
  std::clock_t start = 0;
  size_t seen = 0;
  moves = play([&](const RandomStep& step) {
    if (episodes.empty()) {
      stopwatch = {};
      start = std::clock();
    }
    const Outcome& outcome = step.now.outcome;
    if (step.action == kNoAction) {
      episode_of_game[step.game] = episodes.size();
      episodes.emplace_back();
    }
    RandomEpisode& episode = episodes[episode_of_game.at(step.game)];
    episode.observations.push_back(numbers_of(step.now.frame.data(), spaces));
    const size_t hash = std::hash<std::string_view>()(bytes_of(step.now.frame));
    const size_t hash_before = std::exchange(hash_of_game[step.game], hash);
    constexpr size_t kLargestKeptFrame = 100'000, kKeptEvery = 3;
    if (!outcome.ended() && step.now.frame.size() <= kLargestKeptFrame &&
        seen++ % kKeptEvery == 0) {
      positions.push_back(step.now);
      episodes_of_positions.push_back(episode_of_game.at(step.game));
    }
    if (step.action == kNoAction) return;
    episode.moves.push_back(
        {step.action, step.now.action_vector, outcome.rewards[0], hash_before, hash});
    episode.terminated = outcome.terminated;
    episode.ended = outcome.ended();
    float sum = 0;
    for (int player = 0; player < spaces.players; ++player) {
      sum += outcome.reward(player);
      rewards_only_at_end = rewards_only_at_end && (outcome.ended() || outcome.reward(player) == 0);
      cooperative = cooperative && outcome.reward(player) == outcome.reward(0);
      largest_reward = std::max<double>(largest_reward, std::abs(outcome.reward(player)));
    }
    zero_sum = zero_sum && sum == 0;
  });
  cooperative = cooperative && largest_reward > 0;
  seconds = stopwatch.seconds();
  processor_seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

double RandomPlay::rewarded_share() const {
  return share_of_moves(*this, [](const RandomMove& move) { return move.reward > 0; });
}

double RandomPlay::nonzero_reward_share() const {
  return share_of_moves(*this, [](const RandomMove& move) { return move.reward != 0; });
}

RandomPlay::Moments RandomPlay::reward_moments() const {
  double count = 0;
  double mean = 0;
  double squares = 0;
  for (const RandomEpisode& episode : episodes) {
    for (const RandomMove& move : episode.moves) {
      const double distance = move.reward - mean;
      ++count;
      mean += distance / count;
      squares += distance * (move.reward - mean);
    }
  }
  return {mean, std::sqrt(squares / std::max(count, 1.0))};
}

std::optional<int64_t> RandomPlay::fixed_length() const {
  const auto first = std::ranges::find_if(episodes, &RandomEpisode::terminated);
  if (first == episodes.end()) return 0;
  const int64_t length = std::ssize(first->moves);
  const bool all_alike = std::ranges::all_of(episodes, [&](const RandomEpisode& episode) {
    if (!episode.ended) return std::ssize(episode.moves) < length;
    return episode.terminated && std::ssize(episode.moves) == length;
  });
  if (!all_alike || std::ranges::count_if(episodes, &RandomEpisode::terminated) < 2)
    return std::nullopt;
  return length;
}

double RandomPlay::stochastic_share() const {
  constexpr double kLeastRepeats = 20;
  std::map<std::tuple<size_t, int, std::vector<float>>, size_t> first_outcomes;
  double repeats = 0;
  double mismatches = 0;
  for (const RandomEpisode& episode : episodes) {
    for (const RandomMove& move : episode.moves) {
      const auto [first, is_new] = first_outcomes.try_emplace(
          {move.hash_before, move.action, move.action_vector}, move.hash_after);
      repeats += is_new ? 0 : 1;
      mismatches += first->second != move.hash_after ? 1 : 0;
    }
  }
  return mismatches / std::max(repeats, kLeastRepeats);
}

double RandomPlay::unusual_reward_share() const {
  std::map<float, int> counts;
  int total = 0;
  int commonest = 0;
  for (const RandomEpisode& episode : episodes) {
    for (const RandomMove& move : episode.moves) {
      ++total;
      commonest = std::max(commonest, ++counts[move.reward]);
    }
  }
  return static_cast<double>(total - commonest) / std::max(total, 1);
}

}  // namespace muzero
