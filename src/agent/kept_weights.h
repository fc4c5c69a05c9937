#pragma once

// Finds a run's weights files, including the intermediate ones that checkpoint.keep_steps saves.

#include <vector>

#include "core/files.h"

namespace muzero {

Path kept_weights_file(const Path& run, int64_t steps);
/// The steps at which a run kept its weights, in rising order.
std::vector<int64_t> kept_steps(const Path& run);

/// The file in a run's folder for "latest", "best" or a number of steps. It throws if there is
/// none.
Path weights_file(const Path& run, const std::string& which);

}  // namespace muzero
