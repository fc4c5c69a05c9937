#pragma once

#include "core/trace.h"
#include "run/progress.h"

namespace muzero::cli {

/// Shows a run's progress on stderr: as one redrawn line on a terminal, or else as plain lines.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(const Progress& progress);
  /// Prints a whole line above the progress.
  void print(const std::string& message);

 private:
  void clear();

  bool on_terminal_;
  bool drawn_ = false;
  Stopwatch since_shown_;
};

}  // namespace muzero::cli
