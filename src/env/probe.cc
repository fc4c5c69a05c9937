#include "env/probe.h"

#include <algorithm>

namespace muzero {

ProbeLimits probe_limits(int games, std::optional<double> seconds, const StopSignal* stop) {
  constexpr double kMaxFractionOfRun = 0.2;
  constexpr double kMinSeconds = 2;
  return {games > 1, std::max(kMaxFractionOfRun * seconds.value_or(INFINITY), kMinSeconds), stop};
}

ProbeGame::ProbeGame(const EnvironmentSource& source, uint64_t seed)
    : environment(source.make(1, Purpose::training)), now(source.spaces) {
  reset(seed);
}

int play_at_random(const EnvironmentSource& source, int moves, const ProbeLimits& limits,
                   const std::function<void(const TimeStep&)>& on_step) {
  return follow_random_play(source, moves, limits,
                            [&](const RandomStep& step) { on_step(step.now); });
}

int follow_random_play(const EnvironmentSource& source, int moves, const ProbeLimits& limits,
                       const std::function<void(const RandomStep&)>& on_step) {
  const int wanted = limits.allows_several_instances ? 4 : 1;
  const int games = (wanted + source.group - 1) / source.group * source.group;
  const std::unique_ptr<Environment> environment = source.make(games, Purpose::training);
  std::vector<TimeStep> steps(games, TimeStep(source.spaces));
  std::vector<int> actions(games);
  std::vector<bool> was_starting(games);
  Random random(0, Stream::check);
  int made = 0;
  for (; made < moves && (made == 0 || !limits.spent()); made += games) {
    for (int i = 0; i < games; ++i) {
      if (made == 0 || steps[i].outcome.ended()) {
        environment->reset(i, random.next(), steps[i]);
        if (!steps[i].starting) on_step({i, kNoAction, steps[i]});
      }
      was_starting[i] = steps[i].starting;
      actions[i] = random_action(steps[i], random);
    }
    environment->step(actions, steps);
    for (int i = 0; i < games; ++i)
      on_step({i, was_starting[i] ? kNoAction : actions[i], steps[i]});
  }
  return std::min(made, moves);
}

}  // namespace muzero
