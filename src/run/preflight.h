#pragma once

#include "run/train.h"

namespace muzero {

/// Refuses a folder that would be overwritten, or a resume with other settings. Fills in the
/// thread count: the stored one on a resume.
void settle_folder(Settings& settings, const TrainOptions& options);

/// Refuses settings that cannot train, and points to train.env_steps if the stop is far from it.
void check_plan(const Settings& settings, const EnvironmentSource& source, const ModelSpec& spec,
                const TrainOptions& options);

/// Tries the user's own environments out. It refuses what cannot work, and says what is not exact.
void check_environments(const Settings& settings, const EnvironmentSource& source,
                        const TrainOptions& options);

Weights starting_weights(const Settings& settings, const Spaces& spaces, const ModelSpec& spec,
                         const Path& init_from);

/// eval.opponent, in a game of two players.
Opponent training_opponent(const Settings& settings, const EnvironmentSource& source,
                           const StopSignal* stop);

}  // namespace muzero
