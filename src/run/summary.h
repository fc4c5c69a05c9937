#pragma once

#include "run/train.h"

namespace muzero {

/// The share of the threads' time that was spent in a measured phase.
double busy_share(const TrainResult& result);
/// Where the run's time went.
std::string time_table(const TrainResult& result, const Settings& settings);
/// How well the agent plays, in whole lines. It is empty if nothing was measured.
std::string outcome_text(const TrainResult& result, const Settings& settings, int players);

}  // namespace muzero
