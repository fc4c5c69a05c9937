#pragma once

#include "core/trace.h"
#include "metrics/tensorboard.h"

namespace muzero::cli {

/// A run's progress on stderr: one line redrawn on a terminal, and plain lines into a pipe.
class ProgressLine {
 public:
  explicit ProgressLine(int64_t total_steps);
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(int64_t env_steps, const Scalars& metrics);
  void warn(const std::string& message);

 private:
  void clear();

  int64_t total_steps_;
  bool live_;
  bool drawn_ = false;
  Stopwatch since_shown_;
};

}  // namespace muzero::cli
