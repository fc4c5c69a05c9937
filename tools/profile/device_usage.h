#pragma once

#include "profile/devices.h"

namespace muzero::profile {

/// How one device spent its trace.
struct DeviceUsage {
  std::string name;
  /// The threads that run operators or call the runtime, or else all the host's.
  Tracks host;
  Cover::Span trace;
  Cover busy, idle;
  /// The call that accounts for most of the warm-up, if there is any.
  const Slice* warm_up_call = nullptr;
  /// The idle time, less the warm-up.
  Cover steady_idle;

  double warm_up_seconds() const { return idle.length() - steady_idle.length(); }
  /// Of the whole trace.
  double idle_share() const;
  /// Of the time from the device's first operation to its last.
  double active_idle_share() const;
  /// Of the trace without its warm-up.
  double steady_idle_share() const;
};

/// The busiest devices, the one with the most work first.
std::vector<DeviceUsage> device_usages(const Timeline& timeline, const DeviceMap& map);

}  // namespace muzero::profile
