#pragma once

#include "config/settings.h"
#include "metrics/metrics_file.h"

namespace muzero {

struct Warning {
  std::string name, problem, remedy;
};

/// Looks for common training failures in a run's settings and its metrics, mostly their later half.
std::vector<Warning> diagnose(const Settings& settings, std::span<const Scalars> lines);

}  // namespace muzero
