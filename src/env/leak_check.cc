#include <algorithm>
#include <map>
#include <utility>

#include "core/bytes.h"
#include "core/text.h"
#include "env/checks.h"
#include "env/outcome_comparison.h"

namespace muzero {
namespace {

constexpr const char* kReseedAdvice =
    "give it a reseed(seed) method that draws all the luck still to come, and whatever is hidden, "
    "afresh";

/// A clone of a real episode's state, and a hash of what the next action led to in that episode.
struct RecordedStep {
  std::unique_ptr<Game> game;
  uint64_t result = 0;
};

/// Gathers evidence that a game is deterministic: different episodes that take the same action on
/// the same observation, whatever their histories, and get the same result.
class RepeatedTransitions {
 public:
  void add(const std::vector<uint8_t>& frame, uint64_t action, const TimeStep& after, int episode) {
    const uint64_t result = hash_rewards(extend_hash(0, bytes_of(after.frame)), after.outcome);
    const uint64_t key = extend_hash(action, bytes_of(frame));
    const FirstVisit& first = seen_.try_emplace(key, FirstVisit{result, episode}).first->second;
    diverged_ = diverged_ || first.result != result;
    if (first.episode != episode) ++count_;
  }
  /// How often an episode repeated another's transition, or 0 if any repeat had a different result.
  int consistent_repeats() const { return diverged_ ? 0 : count_; }

 private:
  struct FirstVisit {
    uint64_t result;
    int episode;
  };

  std::map<uint64_t, FirstVisit> seen_;  // by a hash of the observation and the action
  int count_ = 0;
  bool diverged_ = false;
};

bool has_own_reseed(Game& game) {
  const GameAdapter* adapter = adapter_of(game);
  return adapter != nullptr ? adapter->has_own_reseed() : game.reseed(0);
}

}  // namespace

// If two episodes have the same history and then diverge on the same action, the game is
// stochastic. Reseeded clones of the two must then have the same distribution of outcomes. If they
// do not, the clones hold information that the player does not have.
LeakCheck check_for_leaks(const EnvironmentSource& source, const ProbeLimits& limits) {
  constexpr int kMoves = 800;
  constexpr int kEpisodesPerPolicy = 4;
  constexpr int kMaxEpisodeMoves = 40;
  constexpr int kMaxComparisons = 30;
  constexpr int kMinRepeats = 10;
  if (source.perfect_information) return {};
  ProbeGame probe(source);
  const std::unique_ptr<Game> sample = probe.environment->clone(0);
  if (!sample) return {};
  OutcomeHasher hasher(probe.now.frame.size(), probe.now.legal.size());
  std::map<uint64_t, RecordedStep> recorded_steps;  // by a hash of the history and the action
  uint64_t history = extend_hash(0, probe.now);
  RepeatedTransitions transitions;
  int repeats = 0;
  int episodes = 0;
  int comparisons = 0;
  for (int move = 1; move <= kMoves && comparisons < kMaxComparisons && !limits.spent(); ++move) {
    // Several episodes in a row take the same action after the same history, so that they can be
    // compared.
    Random random(history, Stream::check, episodes / kEpisodesPerPolicy);
    const int number = random_action(probe.now, random);
    const ProbedAction action{number, probe.now.action_vector, source.spaces};
    const uint64_t action_hash = extend_hash(number, bytes_of(action.vector));
    history = Random(history, Stream::move, action.vector.empty() ? number : action_hash).next();
    RecordedStep current{probe.environment->clone(0)};
    const std::vector<uint8_t> frame = probe.now.frame;
    probe.step(number);
    transitions.add(frame, action_hash, probe.now, episodes);
    current.result = extend_hash(history, probe.now);
    const auto found = recorded_steps.find(history);
    if (found != recorded_steps.end()) ++repeats;
    if (found != recorded_steps.end() && found->second.result != current.result) {
      ++comparisons;
      if (distributions_differ(*current.game, *found->second.game, action, hasher)) {
        return {.leak_observed = true,
                .finding =
                    fmt::format("copies of this game know its luck or its hidden state in advance, "
                                "so a search over them (network.real_rules, mcts:N) scores more "
                                "than any player could: {}",
                                kReseedAdvice)};
      }
    }
    const uint64_t before = std::exchange(history, current.result);
    recorded_steps.try_emplace(before, std::move(current));
    if (!probe.now.outcome.ended() && move % kMaxEpisodeMoves != 0) continue;
    probe.reset(Random(++episodes, Stream::check).next());
    history = extend_hash(0, probe.now);
  }
  if (has_own_reseed(*sample) || std::max(repeats, transitions.consistent_repeats()) >= kMinRepeats)
    return {};
  if (source.hides_state && source.hides_state() == false) return {};
  return {
      .leak_observed = false,
      .finding = fmt::format("too few of this game's episodes look alike to check that its state "
                             "holds nothing that the player cannot see. "
                             "A search over copies (network.real_rules, mcts:N) would foresee any "
                             "such thing. If there is any, {}",
                             kReseedAdvice)};
}

}  // namespace muzero
