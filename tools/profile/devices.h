#pragma once

#include <set>

#include "profile/interval_set.h"

namespace muzero::profile {

/// What a slice stands for in the trace of a program that uses an accelerator.
enum class Activity : uint8_t {
  device_work,    // a kernel, a copy or a fill
  device_marker,  // an annotation or a wait, which is drawn on a stream but is not work
  profiler,       // the profiler's own span
  runtime_call,   // a launch, an allocation or another call to the device's runtime
  blocking_call,  // a runtime call that may wait for the device
  data_loading,
  host_operator,
  other,
};

/// An accelerator that appears in a trace.
struct Device {
  std::string name;
  /// The index of the trace that it came from, when several were merged.
  int trace = 0;
  Tracks streams;
};

/// A trace's tracks, divided between the host and its devices.
class DeviceMap {
 public:
  DeviceMap() = default;
  explicit DeviceMap(const Timeline& timeline);

  Activity activity(uint32_t label) const { return activities_[label]; }
  const std::vector<Device>& devices() const { return devices_; }
  const Tracks& host_threads() const { return host_threads_; }
  /// The names of the slices that run on devices.
  const std::set<std::string>& kernel_names() const { return kernel_names_; }
  /// Whether a slice of a device's stream keeps the device busy.
  bool is_work(const Slice& slice) const {
    return activity(slice.label) != Activity::device_marker;
  }

 private:
  std::vector<Activity> activities_;
  std::vector<Device> devices_;
  Tracks host_threads_;
  std::set<std::string> kernel_names_;
};

}  // namespace muzero::profile
