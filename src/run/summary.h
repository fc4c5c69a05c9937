#pragma once

#include "run/train.h"

namespace muzero {

/// One line on how a run is going.
std::string progress_text(int64_t env_steps, std::optional<int64_t> total_steps,
                          const Scalars& metrics);

/// The share of the threads' time that was spent in a measured phase.
double busy_share(const TrainResult& result);
/// Where the run's time went.
std::string time_table(const TrainResult& result);

}  // namespace muzero
