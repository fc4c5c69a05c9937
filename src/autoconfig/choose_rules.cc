#include "autoconfig/choose_rules.h"

#include "env/chance.h"
#include "env/checks.h"

namespace muzero {
namespace {

/// A search makes many steps for each move, so beyond this a model's cheap ones are worth more.
constexpr double kSlowStepSeconds = 1e-3;
constexpr const char* kSlow = "a step takes over a millisecond, and each simulation would be one";
constexpr const char* kHidden =
    "the observation hides part of the state, which a search of copies would see";

/// The least of several times, so that other work on the machine does not decide.
double seconds_to_simulate(const EnvironmentSource& source) {
  constexpr int kTries = 10;
  ProbeGame trial(source);
  Random random(0, Stream::check);
  const std::unique_ptr<Game> game = trial.environment->clone(0);
  double least = INFINITY;
  // An adapter checks the first steps of its copies with further steps.
  constexpr double kSurelySlow = 10 * kSlowStepSeconds;
  for (int i = 0;
       i < 10 * kTries && least >= kSlowStepSeconds && (i < kTries || least < kSurelySlow); ++i) {
    const int action = random_action(trial.now, random);
    const Stopwatch stopwatch;
    SampledStep drawn{game->clone()};
    draw_outcome(drawn, random.next(), action, trial.now.action_vector, source.spaces);
    least = std::min(least, stopwatch.seconds());
  }
  return least;
}

/// Says why the search might see more than the player does, or returns an empty string.
std::string risk_of_seeing_more(const EnvironmentSource& source, const ProbeLimits& limits) {
  constexpr int kFewestPairs = 10;
  if (source.perfect_information) return "";
  const std::optional<bool> hides = source.hides_state ? source.hides_state() : std::nullopt;
  if (hides == true) return kHidden;
  const LookAlikeCheck look_alikes = compare_look_alikes(source, limits);
  if (look_alikes.differed || check_for_leaks(source, limits).leak_observed) return kHidden;
  if (limits.spent())
    return "the time limit left no room to check that the observation shows the whole state";
  if (hides == false || look_alikes.pairs >= kFewestPairs) return "";
  return "random play could not show that the observation has the whole state. If it has, set "
         "network.real_rules = true";
}

}  // namespace

bool steps_have_luck(const EnvironmentSource& source) {
  constexpr int kMoves = 30;
  ProbeGame trial(source);
  OutcomeHasher keys(trial.now.frame.size(), trial.now.legal.size());
  Random random(0, Stream::check);
  for (int move = 0; move < kMoves; ++move) {
    const int action = random_action(trial.now, random);
    std::array<uint64_t, 2> results{};
    for (uint64_t& result : results) {
      SampledStep drawn{trial.environment->clone(0)};
      if (!drawn.game) return false;
      draw_outcome(drawn, random.next(), action, trial.now.action_vector, source.spaces);
      result = hash_rewards(keys.of(*drawn.game, drawn.outcome), drawn.outcome);
    }
    if (results[0] != results[1]) return true;
    trial.step(action);
    if (trial.now.outcome.ended()) trial.reset(random.next());
  }
  return false;
}

RulesChoice choose_rules(const EnvironmentSource& source, const RandomPlay& play,
                         const RulesCircumstances& circumstances, const ProbeLimits& limits) {
  const bool alone = source.spaces.players == 1;
  if (alone && !source.offers_state) return {};
  const auto learned = [](std::string reason) { return RulesChoice{false, std::move(reason)}; };
  if (circumstances.wants_model) return learned("your own settings or modules are for one");
  // Self-play can always make more games, so only a lone player's steps are taken to be scarce.
  if (alone && circumstances.steps_are_limited)
    return learned("the steps are limited, and each simulation of the real rules would be one");
  if (source.spaces.action_vector_size() > 0 && alone)
    return learned(
        "its actions must be sampled, which needs more moves than the real rules leave time for");
  if (!limits.allows_several_instances) return learned("only one game may be open at a time");
  if (circumstances.needs_history && !source.perfect_information) return learned(kHidden);
  if (play.seconds > 4 * kSlowStepSeconds * play.moves) return learned(kSlow);
  if (std::string problem = source.copy_problem(); !problem.empty())
    return learned(std::move(problem));
  if (!ProbeGame(source).environment->clone(0)) return learned("its games cannot be copied");
  if (seconds_to_simulate(source) >= kSlowStepSeconds) return learned(kSlow);
  if (std::string risk = risk_of_seeing_more(source, limits); !risk.empty())
    return learned(std::move(risk));
  // A model lets a lone player learn from many times the moves, and its values average the luck.
  if (alone && steps_have_luck(source))
    return learned("its steps have luck, which a short search of the real rules could only sample");
  return {true, "its games can be copied, steps are cheap, and the observation hides nothing"};
}

}  // namespace muzero
