#include <algorithm>
#include <map>
#include <utility>

#include "core/bytes.h"
#include "env/examination.h"
#include "env/luck.h"

namespace muzero {
namespace {

constexpr const char* kMend =
    "give it a reseed(seed) method that draws all the luck still to come, and whatever is hidden, "
    "afresh";

/// A position of a real episode, and what one action led to there.
struct Witness {
  std::unique_ptr<Game> game;
  uint64_t result = 0;
};

/// How often each result comes up in copies of a game. Every call has the same luck.
std::map<uint64_t, int> draw_results(const Game& game, int action, int draws, PositionKeys& keys) {
  Random luck(0, Stream::luck);
  std::map<uint64_t, int> counts;
  for (int i = 0; i < draws; ++i) {
    const DrawnStep drawn = draw_step(game, action, luck);
    ++counts[extend_hash(keys.of(*drawn.game, drawn.outcome), bytes_of(drawn.outcome.rewards))];
  }
  return counts;
}

/// Whether some result is far likelier in copies of one game than in those of the other.
bool have_other_odds(const Game& one, const Game& other, int action, PositionKeys& keys) {
  constexpr int kFewDraws = 4;
  constexpr int kManyDraws = 100;
  constexpr double kStandardErrors = 5.5;
  if (draw_results(one, action, kFewDraws, keys) == draw_results(other, action, kFewDraws, keys))
    return false;
  std::map<uint64_t, std::pair<int, int>> counts;
  for (const auto& [result, count] : draw_results(one, action, kManyDraws, keys))
    counts[result].first = count;
  for (const auto& [result, count] : draw_results(other, action, kManyDraws, keys))
    counts[result].second = count;
  return std::ranges::any_of(counts, [](const auto& entry) {
    const auto [first, second] = entry.second;
    return std::abs(first - second) > kStandardErrors * std::sqrt(first + second);
  });
}

/// Looks for episodes that pass through one position, however they came there, and go on alike.
class Crossings {
 public:
  void add(const std::vector<uint8_t>& frame, int action, const TimeStep& after, int episode) {
    const uint64_t result =
        extend_hash(extend_hash(0, bytes_of(after.frame)), bytes_of(after.outcome.rewards));
    const auto [first, is_new] =
        seen_.try_emplace(extend_hash(action, bytes_of(frame)), result, episode);
    parted_ = parted_ || first->second.first != result;
    if (first->second.second != episode) ++count_;
  }
  /// How often that has happened, or 0 if any have gone on otherwise.
  int alike() const { return parted_ ? 0 : count_; }

 private:
  std::map<uint64_t, std::pair<uint64_t, int>> seen_;  // the first result, and its episode
  int count_ = 0;
  bool parted_ = false;
};

bool has_own_reseed(Game& game) {
  const auto* adapter = dynamic_cast<const WatchesLuck*>(&game);
  return adapter != nullptr ? adapter->has_own_reseed() : game.reseed(0);
}

}  // namespace

// Two episodes that have looked alike so far, and then part on one action, have luck. Copies of
// the two must then give the same odds, or else they know something that the player does not.
Foreknowledge find_foreknowledge(const EnvironmentSource& source, const ProbeLimits& limits) {
  constexpr int kMoves = 800;
  constexpr int kEpisodesPerPolicy = 4;
  constexpr int kLongestEpisode = 40;
  constexpr int kMostComparisons = 30;
  constexpr int kFewestRepeats = 10;
  if (!source.spaces.low.empty()) return {};
  Trial trial(source);
  const std::unique_ptr<Game> sample = trial.environment->clone(0);
  if (!sample) return {};
  PositionKeys keys(trial.now.frame.size(), trial.now.legal.size());
  std::map<uint64_t, Witness> witnesses;  // by all that had been seen and done
  uint64_t history = extend_hash(0, trial.now);
  Crossings crossings;
  int repeats = 0;
  int episodes = 0;
  int comparisons = 0;
  for (int move = 1; move <= kMoves && comparisons < kMostComparisons && !limits.spent(); ++move) {
    // Several episodes in a row answer the same sights alike, so that they can be compared.
    Random random(history, Stream::check, episodes / kEpisodesPerPolicy);
    const int action = random_action(trial.now, random);
    history = Random(history, Stream::move, action).next();
    Witness own{trial.environment->clone(0)};
    const std::vector<uint8_t> frame = trial.now.frame;
    trial.step(action);
    crossings.add(frame, action, trial.now, episodes);
    own.result = extend_hash(history, trial.now);
    const auto found = witnesses.find(history);
    if (found != witnesses.end()) ++repeats;
    if (found != witnesses.end() && found->second.result != own.result) {
      ++comparisons;
      if (have_other_odds(*own.game, *found->second.game, action, keys)) {
        return {true,
                std::string("copies of this game know its luck or its hidden state in advance, "
                            "so a search over them (network.real_rules, mcts:N) scores more "
                            "than any player could: ") +
                    kMend};
      }
    }
    const uint64_t before = std::exchange(history, own.result);
    witnesses.try_emplace(before, std::move(own));
    if (!trial.now.outcome.ended() && move % kLongestEpisode != 0) continue;
    trial.reset(Random(++episodes, Stream::check).next());
    history = extend_hash(0, trial.now);
  }
  if (has_own_reseed(*sample) || std::max(repeats, crossings.alike()) >= kFewestRepeats) return {};
  return {false, std::string("too few of this game's episodes look alike to check that its state "
                             "holds nothing that the player cannot see. "
                             "A search over copies (network.real_rules, mcts:N) would foresee any "
                             "such thing. If there is any, ") +
                     kMend};
}

}  // namespace muzero
