#include "profile/host_time.h"

#include <algorithm>

namespace muzero::profile {

std::vector<HostTime> host_times(const Timeline& timeline, const DeviceMap& map,
                                 const DeviceUsage& usage) {
  std::vector<const Slice*> slices;
  for (const Track* thread : usage.host) {
    for (const Slice& slice : thread->slices) {
      if (map.activity(slice.label) != Activity::profiler) slices.push_back(&slice);
    }
  }
  std::ranges::stable_sort(slices, {}, &Slice::start);
  std::map<Activity, HostTime> times;
  std::vector<const Slice*> open;
  int64_t now = usage.trace.start;
  const auto advance_to = [&](int64_t time) {
    for (; !open.empty(); open.pop_back()) {
      const Slice& slice = *open.back();
      if (const int64_t end = std::min(slice.end, time); end > now) {
        const double idle = usage.steady_idle.length_within({now, end});
        HostTime& sum = times[map.activity(slice.label)];
        sum.seconds += idle;
        sum.by_name[timeline.labels[slice.label].name] += idle;
        now = end;
      }
      if (slice.end > time) break;
    }
    now = time;
  };
  const Slice* loader = nullptr;
  for (const Slice* slice : slices) {
    // The operators that a data loader runs are part of loading.
    if (loader != nullptr && slice->end <= loader->end) continue;
    if (map.activity(slice->label) == Activity::data_loading) loader = slice;
    advance_to(slice->start);
    open.push_back(slice);
  }
  advance_to(usage.trace.end);

  HostTime& other = times[Activity::other];
  double unrecorded = usage.steady_idle.length();
  for (const auto& [activity, time] : times) unrecorded -= time.seconds;
  other.seconds += unrecorded;
  other.by_name["outside any slice"] += unrecorded;
  std::vector<HostTime> ranked;
  for (const auto& [activity, time] : times) ranked.emplace_back(time).activity = activity;
  std::ranges::stable_sort(ranked, std::greater(), &HostTime::seconds);
  return ranked;
}

}  // namespace muzero::profile
