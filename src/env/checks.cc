#include "env/checks.h"

#include <algorithm>
#include <sstream>

#include "core/text.h"
#include "env/chance.h"

namespace muzero {
namespace {

constexpr const char* kCannotSave =
    "it cannot save its state, so a resume cuts the episodes in progress short";
constexpr const char* kInexactRestore =
    "a restored state went on differently, so resumes and copies will not be exact: its saved "
    "state, or that of a wrapper, misses something";
constexpr const char* kNotReproducible =
    "one seed gave two different episodes, so runs will not repeat";

std::string without_traceback(const std::string& message) {
  std::istringstream lines(message);
  std::string line;
  while (std::getline(lines, line) && (line.starts_with("Traceback") || line.starts_with(' '))) {
  }
  return line;
}

/// Plays the same moves from the same seed in several ways, which should all give the same episode.
/// Only `play_beside_another_game` has more than one game open at a time.
class ReproducibilityCheck {
 public:
  ReproducibilityCheck(const EnvironmentSource& source, int moves, const ProbeLimits& limits)
      : source_(source), moves_(moves), limits_(limits) {}

  /// Runs the checks. If the time runs out or the run is interrupted, returns the findings so far.
  std::vector<std::string> findings(bool thorough) && {
    try {
      run_checks(thorough);
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the checks are optional
    }
    if (source_.adapter_warnings)
      std::ranges::copy(source_.adapter_warnings(), std::back_inserter(findings_));
    return std::move(findings_);
  }

 private:
  void run_checks(bool thorough) {
    const uint64_t first = play_fresh();
    const bool reproducible = play_fresh() == first;
    if (!reproducible && thorough) findings_.emplace_back(kNotReproducible);
    std::optional<bool> restores;
    try {
      restores = restores_exactly();
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& error) {
      findings_.push_back(
          fmt::format("{}. It led to {}", kInexactRestore, without_traceback(error.what())));
      return;
    }
    if (!restores.has_value()) {
      if (thorough) findings_.emplace_back(kCannotSave);
    } else if (!reproducible) {
      if (!thorough) findings_.emplace_back(kNotReproducible);
    } else if (!*restores) {
      findings_.emplace_back(kInexactRestore);
    }
    if (!reproducible || source_.seeded_once) return;
    if (play_after_another_episode() != first) {
      findings_.emplace_back(
          "an episode depends on those before it, as under a wrapper that normalises. Each game, "
          "evaluation and deployed agent has its own such state, and so sees other numbers; muzero "
          "scales float observations by itself");
    }
    if (limits_.allows_several_instances && play_beside_another_game() != first) {
      findings_.emplace_back(
          "one game changed the course of another, so they share a global or class variable. If it "
          "is more than a random generator, results will be wrong: keep all state in the object");
    }
  }

  /// Plays random moves and returns a hash of the time steps. Calls `before_move` before each move.
  uint64_t play(ProbeGame& game, int moves,
                const std::function<void()>& before_move = nullptr) const {
    Random random(0, Stream::check);
    uint64_t hash = extend_hash(0, game.now);
    for (; moves > 0 && !game.now.outcome.ended(); --moves) {
      if (before_move) before_move();
      game.step(random_action(game.now, random));
      hash = extend_hash(hash, game.now);
      if (limits_.spent()) throw Cancelled();
    }
    return hash;
  }

  uint64_t play_fresh() const {
    ProbeGame game(source_);
    return play(game, moves_);
  }

  uint64_t play_after_another_episode() const {
    ProbeGame game(source_, 2);
    play(game, moves_);
    game.reset(1);
    return play(game, moves_);
  }

  uint64_t play_beside_another_game() const {
    ProbeGame game(source_);
    ProbeGame other(source_, 2);
    Random random(1, Stream::check);
    return play(game, moves_, [&] {
      if (other.now.outcome.ended()) other.reset(random.next());
      other.step(random_action(other.now, random));
    });
  }

  /// Whether a restored game continues like the original. Empty if the game cannot be saved.
  std::optional<bool> restores_exactly() const {
    constexpr int kMovesBeforeSaving = 3;
    std::optional<ProbeGame> game(source_);
    std::optional<std::string> state = game->environment->save(0);
    TimeStep saved_at = game->now;
    if (!state || !game->environment->restore(0, *state)) return std::nullopt;
    // Keep the latest non-terminal state, since no moves can be compared after a terminal one.
    int played = 0;
    for (; played < kMovesBeforeSaving; ++played) {
      play(*game, 1);
      if (game->now.outcome.ended()) break;
      state = game->environment->save(0);
      saved_at = game->now;
    }
    game.emplace(source_);
    for (; played > 0; --played) play(*game, 1);
    const uint64_t original = play(*game, moves_);
    game.emplace(source_, 2);
    if (!state || !game->environment->restore(0, *state)) return std::nullopt;
    game->now = saved_at;
    return play(*game, moves_) == original;
  }

  const EnvironmentSource& source_;
  int moves_;
  const ProbeLimits& limits_;
  std::vector<std::string> findings_;
};

}  // namespace

std::vector<std::string> check_environment_briefly(const EnvironmentSource& source,
                                                   const ProbeLimits& limits) {
  constexpr int kComparedMoves = 10;
  return ReproducibilityCheck(source, kComparedMoves, limits).findings(false);
}

std::vector<std::string> check_environment(const EnvironmentSource& source,
                                           const ProbeLimits& limits) {
  constexpr int kMoves = 1000;
  constexpr int kComparedMoves = 30;
  bool ended = false;
  bool rewarded = false;
  play_at_random(source, kMoves, limits, [&](const TimeStep& step) {
    ended = ended || step.outcome.ended();
    for (int player = 0; player < source.spaces.players; ++player)
      rewarded = rewarded || step.outcome.reward(player) != 0;
  });
  std::vector<std::string> findings;
  if (!ended)
    findings.emplace_back("no episode ended in random play; env.max_steps sets a time limit");
  if (!rewarded)
    findings.emplace_back("random play earned no reward, so learning may be slow to start");
  std::ranges::copy(ReproducibilityCheck(source, kComparedMoves, limits).findings(true),
                    std::back_inserter(findings));
  const bool restores_correctly = std::ranges::none_of(
      findings, [](const std::string& finding) { return finding.starts_with(kInexactRestore); });
  if (source.user_defined && limits.allows_several_instances && restores_correctly &&
      source.copy_problem().empty()) {
    if (const LeakCheck found = check_for_leaks(source, limits); found.leak_observed)
      findings.push_back(found.finding);
  }
  return findings;
}

}  // namespace muzero
