#pragma once

#include "run/train.h"

namespace muzero {

/// The share of the threads' time that was spent in a measured phase.
double busy_share(const TrainResult& result);
/// Where the run's time went.
std::string time_table(const TrainResult& result);

}  // namespace muzero
