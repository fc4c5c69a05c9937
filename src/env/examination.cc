#include "env/examination.h"

#include <algorithm>

#include "core/text.h"
#include "env/luck.h"

namespace muzero {
namespace {

constexpr const char* kCannotSave =
    "it cannot save its state, so a resume cuts the episodes in progress short";
constexpr const char* kRestoresBadly =
    "a restored state went on differently, so resumes and copies will not be exact: its saved "
    "state, or that of a wrapper, misses something";
constexpr const char* kNotZeroSum =
    "the players' rewards do not add up to zero, as the search assumes";
constexpr const char* kUnseeded = "one seed gave two different episodes, so runs will not repeat";

std::string without_traceback(const std::string& message) {
  std::istringstream lines(message);
  std::string line;
  while (std::getline(lines, line) && (line.starts_with("Traceback") || line.starts_with(' '))) {
  }
  return line;
}

/// Plays the same moves from the same seed in several ways, which should all go alike. But for
/// `play_beside_another_game`, it has one game open at a time.
class Repeats {
 public:
  Repeats(const EnvironmentSource& source, int moves, const ProbeLimits& limits)
      : source_(source), moves_(moves), limits_(limits) {}

  /// If the limits are spent, these are the findings so far.
  std::vector<std::string> findings(bool thorough) && {
    try {
      look(thorough);
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): none of this is needed to train
    }
    if (source_.remarks) std::ranges::copy(source_.remarks(), std::back_inserter(findings_));
    return std::move(findings_);
  }

 private:
  void look(bool thorough) {
    const uint64_t first = play_fresh();
    const bool repeats = play_fresh() == first;
    if (!repeats && thorough) findings_.emplace_back(kUnseeded);
    std::optional<bool> restores;
    try {
      restores = restores_exactly();
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& error) {
      findings_.push_back(
          fmt::format("{}. It led to {}", kRestoresBadly, without_traceback(error.what())));
      return;
    }
    if (!restores.has_value()) {
      if (thorough) findings_.emplace_back(kCannotSave);
    } else if (!repeats) {
      if (!thorough) findings_.emplace_back(kUnseeded);
    } else if (!*restores) {
      findings_.emplace_back(kRestoresBadly);
    }
    if (!repeats || source_.seeded_once) return;
    if (play_after_another_episode() != first) {
      findings_.emplace_back(
          "an episode depends on those before it, as under a wrapper that normalises. Each game, "
          "evaluation and deployed agent has its own such state, and so sees other numbers; muzero "
          "scales float observations by itself");
    }
    if (limits_.several_games && play_beside_another_game() != first) {
      findings_.emplace_back(
          "one game changed the course of another, so they share a global or class variable. If it "
          "is more than a random generator, results will be wrong: keep all state in the object");
    }
  }

  /// A hash of the next moves. `between` is called before each.
  uint64_t play(Trial& trial, int moves, const std::function<void()>& between = nullptr) const {
    Random random(0, Stream::check);
    uint64_t hash = extend_hash(0, trial.now);
    for (; moves > 0 && !trial.now.outcome.ended(); --moves) {
      if (between) between();
      trial.step(random_action(trial.now, random));
      hash = extend_hash(hash, trial.now);
      if (limits_.spent()) throw Cancelled();
    }
    return hash;
  }

  uint64_t play_fresh() const {
    Trial trial(source_);
    return play(trial, moves_);
  }

  uint64_t play_after_another_episode() const {
    Trial trial(source_, 2);
    play(trial, moves_);
    trial.reset(1);
    return play(trial, moves_);
  }

  uint64_t play_beside_another_game() const {
    Trial trial(source_);
    Trial other(source_, 2);
    Random random(1, Stream::check);
    return play(trial, moves_, [&] {
      if (other.now.outcome.ended()) other.reset(random.next());
      other.step(random_action(other.now, random));
    });
  }

  /// Nothing if it cannot save its state.
  std::optional<bool> restores_exactly() const {
    constexpr int kMovesBeforeSaving = 3;
    std::optional<Trial> trial(source_);
    std::optional<std::string> state = trial->environment->save(0);
    TimeStep saved_at = trial->now;
    if (!state || !trial->environment->restore(0, *state)) return std::nullopt;
    // The latest position that is not an end, since nothing follows one.
    int played = 0;
    for (; played < kMovesBeforeSaving; ++played) {
      play(*trial, 1);
      if (trial->now.outcome.ended()) break;
      state = trial->environment->save(0);
      saved_at = trial->now;
    }
    trial.emplace(source_);
    for (; played > 0; --played) play(*trial, 1);
    const uint64_t original = play(*trial, moves_);
    trial.emplace(source_, 2);
    if (!state || !trial->environment->restore(0, *state)) return std::nullopt;
    trial->now = saved_at;
    return play(*trial, moves_) == original;
  }

  const EnvironmentSource& source_;
  int moves_;
  const ProbeLimits& limits_;
  std::vector<std::string> findings_;
};

}  // namespace

std::vector<std::string> examine_briefly(const EnvironmentSource& source,
                                         const ProbeLimits& limits) {
  constexpr int kComparedMoves = 10;
  constexpr int kMovesForRewards = 200;
  std::vector<std::string> findings = Repeats(source, kComparedMoves, limits).findings(false);
  bool zero_sum = true;
  if (source.spaces.players == 2 && !limits.spent()) {
    play_at_random(source, kMovesForRewards, limits, [&](const TimeStep& step) {
      zero_sum = zero_sum && step.outcome.rewards[0] == -step.outcome.rewards[1];
    });
  }
  if (!zero_sum) findings.emplace_back(kNotZeroSum);
  return findings;
}

std::vector<std::string> examine(const EnvironmentSource& source, const ProbeLimits& limits) {
  constexpr int kMoves = 1000;
  constexpr int kComparedMoves = 30;
  bool ended = false;
  bool paid = false;
  bool zero_sum = true;
  play_at_random(source, kMoves, limits, [&](const TimeStep& step) {
    const auto [first, second] = step.outcome.rewards;
    ended = ended || step.outcome.ended();
    paid = paid || first != 0 || second != 0;
    zero_sum = zero_sum && (source.spaces.players == 1 || first == -second);
  });
  std::vector<std::string> findings;
  if (!ended)
    findings.emplace_back("no episode ended in random play; env.max_steps sets a time limit");
  if (!paid)
    findings.emplace_back("random play earned no reward, so learning may be slow to start");
  if (!zero_sum) findings.emplace_back(kNotZeroSum);
  std::ranges::copy(Repeats(source, kComparedMoves, limits).findings(true),
                    std::back_inserter(findings));
  const bool copies_well = std::ranges::none_of(
      findings, [](const std::string& finding) { return finding.starts_with(kRestoresBadly); });
  if (source.users_own && limits.several_games && copies_well) {
    if (const Foreknowledge found = find_foreknowledge(source, limits); found.proven)
      findings.push_back(found.finding);
  }
  return findings;
}

}  // namespace muzero
