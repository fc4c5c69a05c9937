#pragma once

#include "profile/devices.h"

namespace muzero::profile {

/// The times at which one device was busy and idle during its trace.
struct DeviceUsage {
  std::string name;
  /// The host threads that run operators or call the runtime. If none do, it is all of them.
  Tracks host;
  Interval trace;
  IntervalSet busy, idle;
  /// The call that accounts for most of the warm-up, if there is any.
  const Slice* warm_up_call = nullptr;
  /// The idle time, leaving out the warm-up.
  IntervalSet steady_idle;

  double warm_up_seconds() const { return idle.length() - steady_idle.length(); }
  /// The idle share of the whole trace.
  double idle_share() const;
  /// The idle share of the time from the device's first operation to its last.
  double active_idle_share() const;
  /// The idle share of the trace, leaving out its warm-up.
  double steady_idle_share() const;
};

/// The usage of the busiest devices, in order of decreasing busy time.
std::vector<DeviceUsage> device_usages(const Timeline& timeline, const DeviceMap& map);

}  // namespace muzero::profile
