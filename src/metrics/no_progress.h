#pragma once

#include "metrics/diagnosis.h"

namespace muzero {

/// A warning with the likeliest cause, if a run's score is no better than that of its first
/// episodes, which are close to random play. `lines` are all the run's metrics.
std::optional<Warning> diagnose_no_progress(const Settings& settings,
                                            std::span<const Scalars> lines);

}  // namespace muzero
