#include "autoconfig/choose_rules.h"

#include "env/chance.h"
#include "env/checks.h"

namespace muzero {
namespace {

/// A search makes many steps for each move, so a learned model is better if a step takes this long.
constexpr double kSlowStepSeconds = 1e-3;
constexpr const char* kSlowStepReason =
    "a step takes over a millisecond, and each simulation would be one";
constexpr const char* kHiddenStateReason =
    "the observation hides part of the state, which a search of copies would see";

/// Times one simulated step. It returns the least of several tries, so that other work on the
/// machine does not decide.
double seconds_to_simulate(const EnvironmentSource& source) {
  constexpr int kTries = 10;
  ProbeGame trial(source);
  Random random(0, Stream::check);
  const std::unique_ptr<Game> game = trial.environment->clone(0);
  double least = INFINITY;
  // The first tries can be slow, since an adapter checks the first steps of its copies with further
  // steps. So a step that is only somewhat slow gets more tries.
  constexpr double kSurelySlow = 10 * kSlowStepSeconds;
  for (int i = 0; i < 10 * kTries && least >= kSlowStepSeconds; ++i) {
    if (i >= kTries && least >= kSurelySlow) break;
    const int action = random_action(trial.now, random);
    const Stopwatch stopwatch;
    SampledStep drawn{game->clone()};
    draw_outcome(drawn, random.next(), action, trial.now.action_vector, source.spaces);
    least = std::min(least, stopwatch.seconds());
  }
  return least;
}

/// Says why the search might see more than the player does, or returns an empty string.
std::string hidden_state_risk(const EnvironmentSource& source, const ProbeLimits& limits) {
  constexpr int kFewestPairs = 10;
  if (source.perfect_information) return "";
  const std::optional<bool> hides = source.hides_state ? source.hides_state() : std::nullopt;
  if (hides == true) return kHiddenStateReason;
  const LookAlikeCheck look_alikes = compare_look_alikes(source, limits);
  if (look_alikes.differed || check_for_leaks(source, limits).leak_observed)
    return kHiddenStateReason;
  if (limits.spent())
    return "the time limit left no room to check that the observation shows the whole state";
  if (hides == false || look_alikes.pairs >= kFewestPairs) return "";
  return "random play could not show that the observation has the whole state. If it has, set "
         "network.real_rules = true";
}

}  // namespace

bool has_stochastic_steps(const EnvironmentSource& source) {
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
  const bool single_player = source.spaces.players == 1;
  if (single_player && !source.offers_state) return {};
  const auto learned = [](std::string reason) { return RulesChoice{false, std::move(reason)}; };
  if (circumstances.wants_model) return learned("your own settings or modules are for one");
  // Self-play can always make more games, so only single-player steps count as scarce.
  if (single_player && circumstances.steps_are_limited)
    return learned("the steps are limited, and each simulation of the real rules would be one");
  if (source.spaces.action_vector_size() > 0 && single_player)
    return learned(
        "its actions must be sampled, which needs more moves than the real rules leave time for");
  if (!limits.allows_several_instances) return learned("only one game may be open at a time");
  if (circumstances.needs_history && !source.perfect_information)
    return learned(kHiddenStateReason);
  if (play.seconds > 4 * kSlowStepSeconds * play.moves) return learned(kSlowStepReason);
  if (std::string problem = source.copy_problem(); !problem.empty())
    return learned(std::move(problem));
  if (!ProbeGame(source).environment->clone(0)) return learned("its games cannot be copied");
  if (seconds_to_simulate(source) >= kSlowStepSeconds) return learned(kSlowStepReason);
  if (std::string risk = hidden_state_risk(source, limits); !risk.empty())
    return learned(std::move(risk));
  // With a model, a single player learns from many times as many moves, and the values average over
  // the random outcomes.
  if (single_player && has_stochastic_steps(source))
    return learned(
        "its steps have random outcomes, which a short search of the real rules could only sample");
  return {true, "its games can be copied, steps are cheap, and the observation hides nothing"};
}

}  // namespace muzero
