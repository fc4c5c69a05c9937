#pragma once

#include <optional>

#include "cluster/transport.h"
#include "core/timeline.h"
#include "core/trace.h"

namespace muzero::cli {

/// The command-line options for tracing.
struct TraceArguments {
  std::string file;
  bool layers = false;
  int64_t max_slices = 1'000'000;
};

/// Records a Chrome trace during its lifetime, if a file was named. The trace is written even after
/// a failure.
class TraceFile {
 public:
  /// In a job every rank has one, and the coordinator writes all their events to its file.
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
