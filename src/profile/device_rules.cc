// Findings from the times at which a trace's accelerator has nothing to do.

#include <algorithm>
#include <map>

#include "core/text.h"
#include "profile/devices.h"
#include "profile/explain.h"
#include "profile/slices.h"

namespace muzero::profile {
namespace {

std::string percent(double part, double whole) {
  return fixed(whole > 0 ? 100 * part / whole : 0, 0) + "%";
}

double length_of(Cover::Span span) { return seconds(span.second - span.first); }

/// How one device spent its trace.
struct Usage {
  const Device* device;
  /// The threads that run operators or call the runtime, or else all the host's.
  Tracks host;
  Cover::Span trace;
  Cover busy, idle;
  /// The longest of the runtime calls that are too slow to be routine.
  const Slice* slowest_call = nullptr;
  /// The idle time, less what those calls account for.
  Cover steady_idle;

  double set_up_seconds() const { return idle.length() - steady_idle.length(); }
  double steady_seconds() const { return length_of(trace) - set_up_seconds(); }
  double steady_idle_share() const {
    return steady_seconds() > 0 ? steady_idle.length() / steady_seconds() : 0;
  }
};

Tracks feeding_threads(const DeviceMap& map, int trace) {
  Tracks all = map.host_threads();
  std::erase_if(all, [&](const Track* thread) { return thread->trace != trace; });
  Tracks feeding = all;
  std::erase_if(feeding, [&](const Track* thread) {
    return std::ranges::all_of(thread->slices, [&](const Slice& slice) {
      return map.activity(slice.label) == Activity::other;
    });
  });
  return feeding.empty() ? all : feeding;
}

Usage usage_of(const Timeline& timeline, const DeviceMap& map, const Device& device) {
  Tracks tracks;
  for (const Track& track : timeline.tracks) {
    if (track.trace == device.trace) tracks.push_back(&track);
  }
  const Cover::Span trace = Cover(tracks).extent();
  const Cover busy(device.streams, [&](const Slice& slice) { return map.is_work(slice); });
  const Cover idle = Cover(std::vector{trace}).without(busy);
  const Tracks host = feeding_threads(map, device.trace);
  // A launch takes microseconds, unless it first has to create a context or load a kernel.
  const double too_slow = std::max(1e-3, 0.05 * length_of(trace));
  std::vector<const Slice*> slow_calls;
  const Cover set_up(host, [&](const Slice& slice) {
    const bool slow = map.activity(slice.label) == Activity::runtime_call &&
                      idle.length_within({slice.start, slice.end}) >= too_slow;
    if (slow) slow_calls.push_back(&slice);
    return slow;
  });
  const auto slowest = std::ranges::max_element(
      slow_calls, {}, [](const Slice* slice) { return slice->end - slice->start; });
  return {&device,
          host,
          trace,
          busy,
          idle,
          slow_calls.empty() ? nullptr : *slowest,
          idle.without(set_up)};
}

/// The host's time on one kind of activity while the device was idle.
struct HostTime {
  Activity activity = Activity::other;
  double seconds = 0;
  std::map<std::string_view, double> by_name;
};

/// Each idle moment goes to the open slice that began last, on whichever thread, so the parts never
/// add up to more than the whole. The largest part comes first.
std::vector<HostTime> host_times(const Timeline& timeline, const DeviceMap& map,
                                 const Usage& usage) {
  std::vector<const Slice*> slices;
  for (const Track* thread : usage.host) {
    for (const Slice& slice : thread->slices) {
      if (map.activity(slice.label) != Activity::profiler) slices.push_back(&slice);
    }
  }
  std::ranges::stable_sort(slices, {}, &Slice::start);
  std::map<Activity, HostTime> times;
  std::vector<const Slice*> open;
  int64_t now = usage.trace.first;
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
  advance_to(usage.trace.second);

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

struct Cause {
  const char* description;
  const char* remedy;
};

Cause cause_of(Activity activity) {
  switch (activity) {
    case Activity::data_loading:
      return {"data loading",
              "Load the next batch while the device works on this one: use more worker processes, "
              "prefetching and pinned memory."};
    case Activity::blocking_call:
      return {"copies and synchronisation",
              "Copy less often, from pinned memory and without blocking, and leave results on the "
              "device until they are needed."};
    case Activity::runtime_call:
    case Activity::host_operator:
      return {activity == Activity::runtime_call ? "runtime calls" : "operators",
              "The host issues work more slowly than the device finishes it. Use larger batches, "
              "or fewer launches through fused operators or CUDA graphs, and move to the device "
              "any operator that computes on the host."};
    default:
      return {"other code",
              "Shorten the host's code between launches, or give each launch more work with larger "
              "batches. A trace with Python stacks (with_stack=True) shows what that code is."};
  }
}

std::string host_text(const std::vector<HostTime>& times, double idle_seconds) {
  std::vector<std::string> parts;
  for (const HostTime& time : times) {
    if (time.seconds < 0.02 * idle_seconds) break;
    const auto chief = std::ranges::max_element(
        time.by_name, {}, [](const auto& name_and_seconds) { return name_and_seconds.second; });
    parts.push_back(concat(percent(time.seconds, idle_seconds), " ",
                           cause_of(time.activity).description, " (chiefly ", chief->first, ")"));
  }
  return concat(" Meanwhile the host's time goes to: ", join(parts), ".");
}

std::string idle_text(const Usage& usage) {
  const Cover::Span active = usage.busy.extent();
  return concat("The device (", usage.device->name, ") is idle for ",
                duration_text(usage.idle.length()), " of ", duration_text(length_of(usage.trace)),
                " (", percent(usage.idle.length(), length_of(usage.trace)), "), and for ",
                percent(usage.idle.length_within(active), length_of(active)),
                " of the time from its first operation to its last.");
}

std::string set_up_text(const Timeline& timeline, const Usage& usage) {
  if (usage.slowest_call == nullptr) return "";
  return concat(" Slow runtime calls that look like warm-up, chiefly ",
                timeline.labels[usage.slowest_call->label].name, ", account for ",
                duration_text(usage.set_up_seconds()), "; without them it is idle for ",
                percent(usage.steady_idle.length(), usage.steady_seconds()), ".");
}

constexpr const char* kWarmUpRemedy =
    "Run a few steps before the profiler starts, so that set-up stays out of the trace.";

Finding idle_device(const Timeline& timeline, const DeviceMap& map, const Usage& usage) {
  const double idle = usage.steady_idle.length();
  const std::vector<HostTime> times = host_times(timeline, map, usage);
  std::string remedy = cause_of(times[0].activity).remedy;
  const double before_first_operation =
      usage.steady_idle.length_within({usage.trace.first, usage.busy.extent().first});
  if (usage.slowest_call != nullptr || before_first_operation > 0.5 * idle)
    remedy += concat(" ", kWarmUpRemedy);
  return {"device_idle", idle,
          concat("The device is idle for ", percent(usage.idle.length(), length_of(usage.trace)),
                 " of the trace"),
          idle_text(usage) + set_up_text(timeline, usage) + host_text(times, idle), remedy};
}

/// The idlest of the devices that carry real work. Others may have had just a stray copy.
Usage idlest_device(const Timeline& timeline, const DeviceMap& map) {
  constexpr size_t kMostDevices = 64;
  std::vector<std::pair<double, const Device*>> by_work;
  for (const Device& device : map.devices()) {
    const Cover busy(device.streams, [&](const Slice& slice) { return map.is_work(slice); });
    by_work.emplace_back(busy.length(), &device);
  }
  std::ranges::sort(by_work, std::greater());
  by_work.resize(std::min(by_work.size(), kMostDevices));
  std::optional<Usage> idlest;
  for (const auto& [work, device] : by_work) {
    if (work < 0.1 * by_work[0].first) break;
    Usage usage = usage_of(timeline, map, *device);
    if (!idlest || usage.steady_idle_share() > idlest->steady_idle_share())
      idlest = std::move(usage);
  }
  return *idlest;
}

}  // namespace

void explain_devices(const Profile& profile, const DeviceMap& map, std::vector<Finding>& findings) {
  if (map.devices().empty()) return;
  const Timeline& timeline = *profile.timeline;
  const Usage usage = idlest_device(timeline, map);
  if (usage.steady_idle_share() >= 0.25) {
    findings.push_back(idle_device(timeline, map, usage));
  } else if (usage.set_up_seconds() >= 0.1 * length_of(usage.trace) &&
             usage.slowest_call != nullptr) {
    findings.push_back({"device_warm_up", usage.set_up_seconds(),
                        "The trace includes the device's warm-up",
                        idle_text(usage) + set_up_text(timeline, usage), kWarmUpRemedy});
  }
}

}  // namespace muzero::profile
