#pragma once

#include <optional>

#include "core/trace.h"

namespace muzero {

/// How much a search may do. It stops at the first limit that it reaches.
struct Budget {
  std::optional<int> simulations;
  std::optional<double> seconds = std::nullopt;
  Stopwatch stopwatch = {};

  /// Whether to use LongSearch. Under the real rules, deep positions are exact, so it pays off at
  /// fewer simulations.
  bool calls_for_long_search(bool real_rules) const {
    return seconds || simulations.value_or(0) > (real_rules ? 100 : 1000);
  }
};

}  // namespace muzero
