#pragma once

#include "core/trace.h"
#include "metrics/tensorboard.h"

namespace muzero::cli {

/// Shows a run's progress on stderr: as one redrawn line on a terminal, or else as plain lines.
class ProgressLine {
 public:
  explicit ProgressLine(std::optional<int64_t> total_steps);
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(int64_t env_steps, const Scalars& metrics);
  /// Prints a whole line above the progress.
  void print(const std::string& message);

 private:
  void clear();

  std::optional<int64_t> total_steps_;
  bool on_terminal_;
  bool drawn_ = false;
  Stopwatch since_shown_;
};

}  // namespace muzero::cli
