#pragma once

#include "report/baselines.h"

namespace muzero::report {

/// Plays some of a run's kept weights and its latest against each other, all with the settings of
/// `latest`. Returns each one's `env_steps`, `elo`, `margin` and `games`, or a sentence on why
/// there are no ratings.
Json rate_kept_weights(const Path& run, const Snapshot& latest, const EnvironmentSource& source,
                       const PlayBudget& budget);

}  // namespace muzero::report
