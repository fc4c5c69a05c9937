#pragma once

#include <optional>

#include "cluster/transport.h"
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
  /// In a job every rank has one, and the coordinator's file gets them all.
  explicit TraceFile(TraceArguments arguments, Transport* job = nullptr);
  ~TraceFile();
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;

  void write();

 private:
  TraceArguments arguments_;
  Transport* job_;
  std::optional<PhaseRecording> phases_;
  std::optional<TimelineRecording> timeline_;
};

}  // namespace muzero::cli
