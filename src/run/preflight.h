#pragma once

#include "run/train.h"

namespace muzero {

/// Replaces `auto` with a precision: that of the resumed run, if the path is not empty.
void settle_precision(ComputeSettings& compute, const Path& resumed_run);

/// Refuses a folder that would be overwritten, or a resume with settings that its data does not
/// fit. Fills in the thread count: the stored one on a resume.
void check_run_folder(Settings& settings, const TrainOptions& options);

/// Refuses a replay that would drop some of that many logged steps before they were learned from.
void require_room_for_log(const Settings& settings, int64_t steps, double bytes);

/// Refuses settings that cannot train, and points to train.env_steps if the stop is far from it.
void check_training_settings(const Settings& settings, const EnvironmentSource& source,
                             const ModelSpec& spec, const TrainOptions& options);

/// Tests the environments before training. It refuses what cannot work, and warns of what is not
/// exact.
void check_environments(const Settings& settings, const EnvironmentSource& source,
                        const TrainOptions& options);

/// Loads the weights in `init_from`, or makes fresh ones if that is empty.
StartingWeights starting_weights(const Settings& settings, const Spaces& spaces,
                                 const ModelSpec& spec, const Path& init_from);

/// The opponent that eval.opponent names, or null in a game of one player.
Opponent training_opponent(const Settings& settings, const EnvironmentSource& source,
                           const StopSignal* stop);

}  // namespace muzero
