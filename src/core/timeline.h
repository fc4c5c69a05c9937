#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace muzero {

// Records slices and counters for a Chrome trace. Nothing is kept unless a TimelineRecording
// exists.

using SliceName = uint32_t;
/// Interns a name, so that the same text always gets the same number.
SliceName slice_name(const std::string& name, const char* category);

int64_t clock_nanoseconds();
void record_slice(SliceName name, int64_t start, int64_t end);
void record_counter(const std::string& name, double value);
void name_this_thread(std::string name);
/// Discards what has been recorded so far, such as a benchmark's warm-up.
void restart_timeline();

enum class Detail : uint8_t { nothing, phases, layers };
extern std::atomic<Detail> timeline_detail;

/// Records its lifetime as a slice inside a phase, if the detail is `layers`.
class LayerScope {
 public:
  explicit LayerScope(SliceName name)
      : name_(name),
        start_(timeline_detail.load(std::memory_order_relaxed) == Detail::layers
                   ? clock_nanoseconds()
                   : 0) {}
  ~LayerScope() {
    if (start_ != 0) record_slice(name_, start_, clock_nanoseconds());
  }
  LayerScope(const LayerScope&) = delete;
  LayerScope& operator=(const LayerScope&) = delete;

 private:
  SliceName name_;
  int64_t start_;
};

/// Turns recording on while it exists, and keeps about the latest `max_slices`. Only one may exist
/// at a time.
class TimelineRecording {
 public:
  TimelineRecording(Detail detail, int64_t max_slices);
  ~TimelineRecording();
  TimelineRecording(const TimelineRecording&) = delete;
  TimelineRecording& operator=(const TimelineRecording&) = delete;

  // No thread may be recording while either of the two functions below is called.

  /// How much of the start was dropped to stay within the limit.
  double seconds_dropped() const;
  /// Trace events as JSON, each followed by a comma.
  std::string events(int process, const std::string& process_name) const;
};

}  // namespace muzero
