#pragma once

#include "config/settings.h"
#include "metrics/metrics_file.h"

namespace muzero {

struct Warning {
  std::string name, problem, remedy;
};

/// The usual failures, from a run's settings and the later half of its lines of metrics.
std::vector<Warning> diagnose(const Settings& settings, std::span<const Scalars> lines);

}  // namespace muzero
