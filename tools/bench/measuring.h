#pragma once

#include <algorithm>
#include <vector>

#include "core/random.h"
#include "core/timeline.h"
#include "core/trace.h"

namespace muzero {

/// Repeats `work` for that long, after one call to warm up, and returns the calls per second.
template <class Work>
double calls_per_second(double seconds, const Work& work) {
  work();
  restart_timeline();
  const Stopwatch stopwatch;
  for (double calls = 1;; ++calls) {
    work();
    if (const double elapsed = stopwatch.seconds(); elapsed >= seconds) return calls / elapsed;
  }
}

inline std::vector<float> random_numbers(size_t count, uint64_t seed) {
  Random random(seed, Stream::check);
  std::vector<float> numbers(count);
  std::ranges::generate(numbers, [&] { return static_cast<float>(random.uniform(-1, 1)); });
  return numbers;
}

}  // namespace muzero
