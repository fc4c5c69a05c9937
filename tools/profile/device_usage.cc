#include "profile/device_usage.h"

#include <algorithm>
#include <map>

namespace muzero::profile {
namespace {

using Slices = std::vector<const Slice*>;

int64_t duration_of(const Slice* slice) { return slice->end - slice->start; }

double share_of(double part, double whole) { return whole > 0 ? part / whole : 0; }

Tracks launching_threads(const DeviceMap& map, int trace) {
  Tracks all = map.host_threads();
  std::erase_if(all, [&](const Track* thread) { return thread->trace != trace; });
  Tracks launching = all;
  std::erase_if(launching, [&](const Track* thread) {
    return std::ranges::all_of(thread->slices, [&](const Slice& slice) {
      return map.activity(slice.label) == Activity::other;
    });
  });
  return launching.empty() ? all : launching;
}

/// Whether a call is slow only once or twice, as when it creates a context or loads a kernel.
bool is_one_off(const Slice* call, Activity activity, const Slices& same_name_calls) {
  if (activity == Activity::runtime_call) {
    // All kernels are launched under one name, so the slow launch need not be the first.
    const auto is_as_slow = [&](const Slice* other) {
      return other != call && duration_of(other) >= duration_of(call) / 2;
    };
    return std::ranges::count_if(same_name_calls, is_as_slow) < 2;
  }
  // A copy or an operator may be real work, unless later calls show how quick it can be.
  return same_name_calls.size() >= 3 &&
         std::ranges::all_of(same_name_calls, [&](const Slice* other) {
           return other == call ||
                  (other->start > call->start && duration_of(other) < duration_of(call) / 10);
         });
}

/// The slow one-off calls during which the device was idle.
Slices warm_up_calls(const DeviceMap& map, const Tracks& host, const IntervalSet& idle,
                     double trace_seconds) {
  const double slow_seconds = std::max(1e-3, 0.01 * trace_seconds);
  std::map<uint32_t, Slices> by_label;
  for (const Track* thread : host) {
    for (const Slice& slice : thread->slices) {
      const Activity activity = map.activity(slice.label);
      if (activity == Activity::runtime_call || activity == Activity::blocking_call ||
          activity == Activity::host_operator)
        by_label[slice.label].push_back(&slice);
    }
  }
  Slices found;
  for (auto& [label, calls] : by_label) {
    // Only the two longest of a name can be one-offs.
    const auto candidates = calls.begin() + std::min<ptrdiff_t>(std::ssize(calls), 2);
    std::ranges::partial_sort(calls, candidates, std::greater(), duration_of);
    for (const Slice* call : std::ranges::subrange(calls.begin(), candidates)) {
      if (idle.length_within({call->start, call->end}) >= slow_seconds &&
          is_one_off(call, map.activity(label), calls))
        found.push_back(call);
    }
  }
  return found;
}

/// The longest call, or the one inside it that takes most of its time.
const Slice* dominant_call(const Slices& calls) {
  if (calls.empty()) return nullptr;
  const Slice* longest = std::ranges::max(calls, {}, duration_of);
  const Slice* dominant = longest;
  for (const Slice* call : calls) {
    if (call->depth > dominant->depth && call->start >= longest->start &&
        call->end <= longest->end && duration_of(call) > duration_of(longest) / 2)
      dominant = call;
  }
  return dominant;
}

DeviceUsage usage_of(const Timeline& timeline, const DeviceMap& map, const Device& device,
                     const IntervalSet& busy) {
  Tracks tracks;
  for (const Track& track : timeline.tracks) {
    if (track.trace == device.trace) tracks.push_back(&track);
  }
  const Interval trace = IntervalSet(tracks).extent();
  const IntervalSet idle = IntervalSet(std::vector<Interval>{trace}).without(busy);
  const Tracks host = launching_threads(map, device.trace);
  const Slices calls = warm_up_calls(map, host, idle, length_of(trace));
  std::vector<Interval> warm_up;
  for (const Slice* call : calls) warm_up.emplace_back(call->start, call->end);
  return {.name = device.name,
          .host = host,
          .trace = trace,
          .busy = busy,
          .idle = idle,
          .warm_up_call = dominant_call(calls),
          .steady_idle = idle.without(IntervalSet(std::move(warm_up)))};
}

}  // namespace

double DeviceUsage::idle_share() const { return share_of(idle.length(), length_of(trace)); }

double DeviceUsage::active_idle_share() const {
  return share_of(idle.length_within(busy.extent()), length_of(busy.extent()));
}

double DeviceUsage::steady_idle_share() const {
  return share_of(steady_idle.length(), steady_idle.length() + busy.length());
}

std::vector<DeviceUsage> device_usages(const Timeline& timeline, const DeviceMap& map) {
  // Each device costs a pass over the host's slices.
  constexpr size_t kMaxDevices = 64;
  struct BusyDevice {
    const Device* device;
    IntervalSet times;
  };
  std::vector<BusyDevice> busy;
  for (const Device& device : map.devices()) {
    busy.emplace_back(&device, IntervalSet(device.streams,
                                           [&](const Slice& slice) { return map.is_work(slice); }));
  }
  std::ranges::stable_sort(busy, std::greater(),
                           [](const BusyDevice& each) { return each.times.length(); });
  std::vector<DeviceUsage> usages;
  for (const auto& [device, times] : busy) {
    if (usages.size() == kMaxDevices) break;
    usages.push_back(usage_of(timeline, map, *device, times));
  }
  return usages;
}

}  // namespace muzero::profile
