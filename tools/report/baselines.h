#pragma once

#include "report/episode.h"

namespace muzero::report {

/// How much a report may play.
struct PlayBudget {
  int episodes;
  uint64_t seed;
  double seconds;
  Stopwatch stopwatch = {};

  /// Options for an evaluation that is cancelled when the time is up. The budget must outlive them.
  EvaluationOptions options() const {
    return {.episodes = episodes, .seed = seed, .cancelled = [this] {
              return stopwatch.seconds() > seconds;
            }};
  }
};

/// Whether the players compete, so that matches mean something.
bool is_competitive(const Snapshot& snapshot);
/// The agent's points in each game: 1 for a win, and a fair share for a draw.
std::vector<double> points_of(const Evaluation& games);

/// Compares the agent with random play, and with its own policy without search, in the form that
/// assets/questions.js shows. A comparison that the time does not allow is left out.
Json compare_with_baselines(const LoadedAgent& agent, const EnvironmentSource& source,
                            const PlayBudget& budget);

}  // namespace muzero::report
