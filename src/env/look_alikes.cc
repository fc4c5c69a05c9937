// Looks for state that the observation hides. If two positions look the same, then with the same
// moves and the same luck they must go on in the same way.

#include <map>

#include "env/checks.h"
#include "env/outcome_comparison.h"

namespace muzero {
namespace {

class LookAlikes {
 public:
  explicit LookAlikes(const Spaces& spaces)
      : spaces_(spaces), keys_(spaces.frame_bytes(), spaces.actions) {}

  const LookAlikeCheck& result() const { return result_; }

  /// Compares a game with the first one that looked the same, if there was one.
  void add(std::unique_ptr<Game> game) {
    constexpr int kMostComparisonsOfOne = 3;
    Seen& seen = seen_[keys_.of(*game, {})];
    if (!seen.game) {
      seen.game = std::move(game);
    } else if (++seen.comparisons <= kMostComparisonsOfOne) {
      compare(*seen.game, *game, ++result_.pairs);
    }
  }

  /// Adds what another random move and other luck would have made of a game.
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

  /// A hash of each step of a random continuation. A time limit is no part of the state.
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
      hashes.push_back(hash_rewards(keys_.of(*drawn.game, drawn.outcome), drawn.outcome));
    }
    return hashes;
  }

  bool go_on_alike(const Game& one, const Game& other, uint64_t seed) {
    const std::vector<uint64_t> first = future_of(one, seed), second = future_of(other, seed);
    const auto [in_first, in_second] = std::ranges::mismatch(first, second);
    return in_first == first.end() || in_second == second.end();
  }

  void compare(const Game& one, const Game& other, uint64_t seed) {
    constexpr int kRepeats = 8;
    if (follows_its_seed_ && go_on_alike(one, other, seed)) return;
    for (int i = 0; i < kRepeats && follows_its_seed_; ++i)
      follows_its_seed_ = go_on_alike(one, one, seed) && go_on_alike(other, other, seed);
    if (follows_its_seed_) {
      result_.differed = true;
      return;
    }
    // Luck that no seed controls allows only a comparison of the next step's distributions.
    Random random(seed, Stream::check);
    TimeStep step(spaces_);
    fill_time_step(one, {}, step);
    const int action = random_action(step, random);
    if (distributions_differ(one, other, {action, step.action_vector, spaces_}, keys_))
      result_.differed = true;
  }

  const Spaces& spaces_;
  OutcomeHasher keys_;
  std::map<uint64_t, Seen> seen_;
  bool follows_its_seed_ = true;
  LookAlikeCheck result_;
};

}  // namespace

LookAlikeCheck compare_look_alikes(const EnvironmentSource& source, const ProbeLimits& limits) {
  constexpr int kMoves = 600;
  constexpr int kMostPairs = 100;
  // Deals and openings repeat soonest, so the later moves go to many short episodes.
  constexpr int kMovesOfLongEpisodes = 300, kShortEpisode = 2;
  LookAlikes found(source.spaces);
  ProbeGame trial(source);
  Random random(0, Stream::check);
  for (int move = 1; move <= kMoves && !limits.spent(); ++move) {
    if (found.result().differed || found.result().pairs >= kMostPairs) break;
    found.add(trial.environment->clone(0));
    found.add_sibling({trial.environment->clone(0)}, trial.now, random);
    trial.step(random_action(trial.now, random));
    if (trial.now.outcome.ended() || (move > kMovesOfLongEpisodes && move % kShortEpisode == 0))
      trial.reset(random.next());
  }
  return found.result();
}

}  // namespace muzero
