#pragma once

#include "report/episode.h"

namespace muzero::report {

bool holds_sweep(const Path& folder);

/// A sweep's trials, best first, and its settings' importances, in the form that assets/sweep.js
/// shows.
Json read_sweep(const Path& folder);

/// The folders of its best few trials, whose curves are worth drawing.
std::vector<Path> leading_trials(const Path& folder);

}  // namespace muzero::report
