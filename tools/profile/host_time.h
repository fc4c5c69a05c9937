#pragma once

#include <map>

#include "profile/device_usage.h"

namespace muzero::profile {

/// The host's time on one kind of activity while a device was idle.
struct HostTime {
  Activity activity = Activity::other;
  double seconds = 0;
  std::map<std::string_view, double> by_name;
};

/// Divides a device's idle time, leaving out warm-up, among the host's activities. The largest
/// comes first. Each moment goes to the open slice that began last, on whichever thread, so the
/// parts add up to the whole.
std::vector<HostTime> host_times(const Timeline& timeline, const DeviceMap& map,
                                 const DeviceUsage& usage);

}  // namespace muzero::profile
