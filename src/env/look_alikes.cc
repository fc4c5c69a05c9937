// Tests for partial observability. If the observation is the whole state, two states with the same
// observation have the same future under the same actions and seeds.

#include <algorithm>
#include <map>

#include "env/checks.h"
#include "env/outcome_comparison.h"

namespace muzero {
namespace {

class LookAlikes {
 public:
  explicit LookAlikes(const Spaces& spaces)
      : spaces_(spaces), hasher_(spaces.frame_bytes(), spaces.actions) {}

  const LookAlikeCheck& result() const { return result_; }

  /// Compares a game with the first one that looked the same, if there was one.
  void add(std::unique_ptr<Game> game) {
    constexpr int kMaxComparisonsPerObservation = 3;
    Seen& seen = seen_[hasher_.of(*game, {})];
    if (!seen.game) {
      seen.game = std::move(game);
    } else if (++seen.comparisons <= kMaxComparisonsPerObservation) {
      compare(*seen.game, *game, ++result_.pairs);
    }
  }

  /// Steps a copy of the game with a different random action and seed, and adds the result.
  void add_sibling(SampledStep drawn, TimeStep step, Random& random) {
    const int action = random_action(step, random);
    draw_outcome(drawn, random.next(), action, step.action_vector, spaces_);
    if (!drawn.outcome.ended()) add(std::move(drawn.game));
  }

 private:
  struct Seen {
    std::unique_ptr<Game> game;
    int comparisons = 0;
  };

  /// Plays on at random, and returns a hash of each step. It stops at a truncation, since a time
  /// limit is not part of the state.
  std::vector<uint64_t> future_of(const Game& game, uint64_t seed) {
    constexpr size_t kMoves = 12;
    Random random(seed, Stream::check);
    SampledStep drawn{game.clone()};
    TimeStep step(spaces_);
    std::vector<uint64_t> hashes;
    while (hashes.size() < kMoves && !drawn.outcome.terminated) {
      fill_time_step(*drawn.game, drawn.outcome, step);
      const int action = random_action(step, random);
      draw_outcome(drawn, random.next(), action, step.action_vector, spaces_);
      if (drawn.outcome.truncated) break;
      hashes.push_back(hash_rewards(hasher_.of(*drawn.game, drawn.outcome), drawn.outcome));
    }
    return hashes;
  }

  bool futures_match(const Game& one, const Game& other, uint64_t seed) {
    const std::vector<uint64_t> first = future_of(one, seed), second = future_of(other, seed);
    const auto [in_first, in_second] = std::ranges::mismatch(first, second);
    return in_first == first.end() || in_second == second.end();
  }

  void compare(const Game& one, const Game& other, uint64_t seed) {
    constexpr int kRepeats = 8;
    if (is_reproducible_ && futures_match(one, other, seed)) return;
    for (int i = 0; i < kRepeats && is_reproducible_; ++i)
      is_reproducible_ = futures_match(one, one, seed) && futures_match(other, other, seed);
    if (is_reproducible_) {
      result_.differed = true;
      return;
    }
    // The game has randomness that its seed does not control, so only the distributions of the next
    // step can be compared.
    Random random(seed, Stream::check);
    TimeStep step(spaces_);
    fill_time_step(one, {}, step);
    const int action = random_action(step, random);
    if (distributions_differ(one, other, {action, step.action_vector, spaces_}, hasher_))
      result_.differed = true;
  }

  const Spaces& spaces_;
  OutcomeHasher hasher_;
  std::map<uint64_t, Seen> seen_;
  bool is_reproducible_ = true;
  LookAlikeCheck result_;
};

}  // namespace

LookAlikeCheck compare_look_alikes(const EnvironmentSource& source, const ProbeLimits& limits) {
  constexpr int kMoves = 600;
  constexpr int kMostPairs = 100;
  // Initial states and openings are the likeliest to repeat, so the later moves are spent on many
  // short episodes.
  constexpr int kMovesOfLongEpisodes = 300, kShortEpisode = 2;
  LookAlikes found(source.spaces);
  ProbeGame probe(source);
  Random random(0, Stream::check);
  for (int move = 1; move <= kMoves && !limits.spent(); ++move) {
    if (found.result().differed || found.result().pairs >= kMostPairs) break;
    found.add(probe.environment->clone(0));
    found.add_sibling({probe.environment->clone(0)}, probe.now, random);
    probe.step(random_action(probe.now, random));
    if (probe.now.outcome.ended() || (move > kMovesOfLongEpisodes && move % kShortEpisode == 0))
      probe.reset(random.next());
  }
  return found.result();
}

}  // namespace muzero
