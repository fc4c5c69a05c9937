#pragma once

#include <optional>

#include "core/timeline.h"
#include "core/trace.h"

namespace muzero::cli {

struct TraceArguments {
  std::string file;
  bool layers = false;
  int64_t most_slices = 1'000'000;
};

/// Records while it lives, if a file was named. The trace is written even after a failure.
class TraceFile {
 public:
  explicit TraceFile(TraceArguments arguments);
  ~TraceFile();
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;

  void write();

 private:
  TraceArguments arguments_;
  std::optional<PhaseRecording> phases_;
  std::optional<TimelineRecording> timeline_;
};

}  // namespace muzero::cli
