#pragma once

#include <optional>

#include "core/trace.h"

namespace muzero {

/// How much a search may do. It stops at the first limit that it reaches.
struct Budget {
  std::optional<int> simulations;
  std::optional<double> seconds = std::nullopt;
  Stopwatch stopwatch = {};
};

}  // namespace muzero
