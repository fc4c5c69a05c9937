#include <map>
#include <utility>

#include "core/bytes.h"
#include "env/examination.h"
#include "env/luck.h"

namespace muzero {
namespace {

constexpr const char* kMend =
    "Give it a reseed(seed) method that draws all the luck still to come, and whatever is hidden, "
    "afresh";

/// A position of a real episode, and what one action led to there.
struct Witness {
  std::unique_ptr<Game> game;
  uint64_t result = 0;
};

uint64_t result_of(const Game& game, const Outcome& outcome, PositionKeys& keys) {
  return extend_hash(keys.of(game, outcome), bytes_of(outcome.rewards));
}

/// What copies of the game always come to, if they do.
std::optional<uint64_t> certain_result(const Game& game, int action, PositionKeys& keys) {
  constexpr int kDraws = 24;
  Random luck(0, Stream::luck);
  std::optional<uint64_t> first;
  for (int i = 0; i < kDraws; ++i) {
    const DrawnStep drawn = draw_step(game, action, luck);
    const uint64_t result = result_of(*drawn.game, drawn.outcome, keys);
    if (first.value_or(result) != result) return std::nullopt;
    first = result;
  }
  return first;
}

}  // namespace

// Two episodes that have looked alike so far, and then part on one action, have luck. If the
// copies of each always go its own way, they know that luck in advance.
Foreknowledge find_foreknowledge(const EnvironmentSource& source, const ProbeLimits& limits) {
  constexpr int kMoves = 800;
  constexpr int kEpisodesPerPolicy = 4;
  constexpr int kLongestEpisode = 40;
  constexpr int kMostComparisons = 10;
  if (!source.spaces.low.empty()) return {};
  Trial trial(source);
  const std::unique_ptr<Game> sample = trial.environment->clone(0);
  if (!sample) return {};
  PositionKeys keys(trial.now.frame.size(), trial.now.legal.size());
  std::map<uint64_t, Witness> witnesses;  // by all that had been seen and done
  const uint64_t first_start = extend_hash(0, trial.now);
  uint64_t history = first_start;
  bool starts_vary = false;
  int episodes = 0;
  int comparisons = 0;
  for (int move = 1; move <= kMoves && comparisons < kMostComparisons && !limits.spent(); ++move) {
    // Several episodes in a row answer the same sights alike, so that they can be compared.
    Random random(history, Stream::check, episodes / kEpisodesPerPolicy);
    const int action = random_action(trial.now, random);
    history = Random(history, Stream::move, action).next();
    Witness own{trial.environment->clone(0)};
    trial.step(action);
    own.result = extend_hash(history, trial.now);
    if (const auto found = witnesses.find(history);
        found != witnesses.end() && found->second.result != own.result) {
      ++comparisons;
      const std::optional<uint64_t> one = certain_result(*own.game, action, keys);
      const std::optional<uint64_t> other = certain_result(*found->second.game, action, keys);
      if (one && other && one != other) {
        return {true,
                std::string("copies of this game know its luck or its hidden state in advance, "
                            "so a search over them (network.real_rules, mcts:N) scores more "
                            "than any player could. ") +
                    kMend};
      }
    }
    const uint64_t before = std::exchange(history, own.result);
    witnesses.try_emplace(before, std::move(own));
    if (!trial.now.outcome.ended() && move % kLongestEpisode != 0) continue;
    trial.reset(Random(++episodes, Stream::check).next());
    history = extend_hash(0, trial.now);
    starts_vary = starts_vary || history != first_start;
  }
  if (sample->reseed(0) || (!starts_vary && source.spaces.chance_outcomes == 0)) return {};
  return {source.spaces.chance_outcomes > 0,
          std::string("this game has luck and no reseed(), so if any of it comes after the start, "
                      "a search over copies (network.real_rules, mcts:N) foresees it. ") +
              kMend};
}

}  // namespace muzero
