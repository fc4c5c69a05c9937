#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace muzero {

// What a Chrome trace is made from. Nothing is kept unless a TimelineRecording exists.

using SliceName = uint32_t;
/// The same text always gets the same number.
SliceName slice_name(const std::string& name, const char* category);

int64_t clock_nanoseconds();
void record_slice(SliceName name, int64_t start, int64_t end);
void record_counter(const std::string& name, double value);
void name_this_thread(std::string name);
/// Leaves out all that has been recorded, such as a benchmark's warming up.
void restart_timeline();

enum class Detail : uint8_t { nothing, phases, layers };
extern std::atomic<Detail> timeline_detail;

/// A slice inside a phase, recorded only when layers were asked for.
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

/// Keeps about the latest `most_slices`. There may be one at a time.
class TimelineRecording {
 public:
  TimelineRecording(Detail detail, int64_t most_slices);
  ~TimelineRecording();
  TimelineRecording(const TimelineRecording&) = delete;
  TimelineRecording& operator=(const TimelineRecording&) = delete;

  // No thread may be recording during these two.

  /// The start that was dropped to stay within the limit.
  double seconds_dropped() const;
  /// Trace events as JSON, each followed by a comma.
  std::string events(int process, const std::string& process_name) const;
};

}  // namespace muzero
