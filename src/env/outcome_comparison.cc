#include "env/outcome_comparison.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace muzero {
namespace {

/// Counts the results of one action over reseeded clones of a game. Every call uses the same seeds.
std::map<uint64_t, int> sample_results(const Game& game, const ProbedAction& action, int draws,
                                       OutcomeHasher& hasher) {
  Random random(0, Stream::game_copies);
  std::map<uint64_t, int> counts;
  for (int i = 0; i < draws; ++i) {
    SampledStep drawn{game.clone()};
    draw_outcome(drawn, random.next(), action.number, action.vector, action.spaces);
    ++counts[hash_rewards(hasher.of(*drawn.game, drawn.outcome), drawn.outcome)];
  }
  return counts;
}

}  // namespace

bool distributions_differ(const Game& one, const Game& other, const ProbedAction& action,
                          OutcomeHasher& hasher) {
  constexpr int kFewDraws = 4;
  constexpr int kManyDraws = 100;
  constexpr double kStandardErrors = 5.5;
  if (sample_results(one, action, kFewDraws, hasher) ==
      sample_results(other, action, kFewDraws, hasher))
    return false;
  struct Counts {
    int in_one = 0, in_other = 0;
  };
  std::map<uint64_t, Counts> counts;
  for (const auto& [result, count] : sample_results(one, action, kManyDraws, hasher))
    counts[result].in_one = count;
  for (const auto& [result, count] : sample_results(other, action, kManyDraws, hasher))
    counts[result].in_other = count;
  return std::ranges::any_of(counts, [](const auto& entry) {
    const auto [first, second] = entry.second;
    return std::abs(first - second) > kStandardErrors * std::sqrt(first + second);
  });
}

}  // namespace muzero
