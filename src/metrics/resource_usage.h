#pragma once

#include <utility>

#include "cluster/roles.h"
#include "core/system.h"
#include "core/text.h"
#include "metrics/tensorboard.h"

namespace muzero {

/// Reports the time and memory that a run uses, from one line of metrics to the next.
class ResourceUsage {
 public:
  void report(const Timings& so_far, Scalars& line) {
    for (size_t i = 0; i < reported_.size(); ++i)
      line.emplace_back(fmt::format("{}_seconds", kPhaseNames[i]), so_far.phases[i] - reported_[i]);
    reported_ = so_far.phases;
    line.emplace_back("thread_seconds", std::exchange(since_reported_, {}).seconds() *
                                            static_cast<double>(so_far.threads));
    line.emplace_back("resident_bytes", resident_bytes());
  }

 private:
  PhaseSeconds reported_{};
  Stopwatch since_reported_;
};

}  // namespace muzero
