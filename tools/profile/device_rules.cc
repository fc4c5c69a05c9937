// Findings from the times at which a trace's accelerator has nothing to do.

#include <algorithm>

#include "core/text.h"
#include "profile/explain.h"
#include "profile/host_time.h"

namespace muzero::profile {
namespace {

constexpr const char* kWarmUpRemedy =
    "Run a few steps before the profiler starts, so that set-up stays out of the trace.";

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

/// What the host was doing while the device was idle, and the advice for that case.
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
    const auto largest = std::ranges::max_element(
        time.by_name, {}, [](const auto& name_and_seconds) { return name_and_seconds.second; });
    parts.push_back(fmt::format("{} {} (led by {} with {})", percent(time.seconds / idle_seconds),
                                cause_of(time.activity).description, largest->first,
                                percent(largest->second / idle_seconds)));
  }
  return fmt::format(" Meanwhile the host's time goes to: {}.", join(parts));
}

std::string warm_up_text(const Timeline& timeline, const DeviceUsage& usage) {
  if (usage.warm_up_call == nullptr) return "";
  return fmt::format(
      " Calls that are slow only once or twice, as in a warm-up, account for {} (chiefly {}); "
      "without them it is idle for {}.",
      duration_text(usage.warm_up_seconds()), timeline.labels[usage.warm_up_call->label].name,
      percent(usage.steady_idle_share()));
}

Finding idle_device_finding(const Timeline& timeline, const DeviceMap& map,
                            const DeviceUsage& usage) {
  const double idle = usage.steady_idle.length();
  const std::vector<HostTime> times = host_times(timeline, map, usage);
  std::string remedy = cause_of(times[0].activity).remedy;
  const double before_first_operation =
      usage.steady_idle.length_within({usage.trace.start, usage.busy.extent().start});
  if (usage.warm_up_seconds() + before_first_operation > 0.5 * usage.idle.length())
    remedy = fmt::format("{} {}", remedy, kWarmUpRemedy);
  return {"device_idle", idle,
          fmt::format("The device is idle for {} of the trace", percent(usage.idle_share())),
          idle_text(usage) + warm_up_text(timeline, usage) + host_text(times, idle), remedy};
}

}  // namespace

std::string idle_text(const DeviceUsage& usage) {
  return fmt::format(
      "The device ({}) is idle for {} of {} ({}), and for {} of the time from its first operation "
      "to its last.",
      usage.name, duration_text(usage.idle.length()), duration_text(length_of(usage.trace)),
      percent(usage.idle_share()), percent(usage.active_idle_share()));
}

void explain_devices(const Profile& profile, const DeviceMap& map, std::vector<Finding>& findings) {
  if (!profile.timeline || map.devices().empty()) return;
  const Timeline& timeline = *profile.timeline;
  std::vector<DeviceUsage> usages = device_usages(timeline, map);
  // A device that had just a stray copy is not worth keeping busy.
  const double min_busy_seconds = 0.1 * usages[0].busy.length();
  std::erase_if(usages,
                [&](const DeviceUsage& each) { return each.busy.length() < min_busy_seconds; });
  const DeviceUsage& usage = *std::ranges::max_element(usages, {}, &DeviceUsage::steady_idle_share);
  if (usage.steady_idle_share() >= 0.25) {
    findings.push_back(idle_device_finding(timeline, map, usage));
  } else if (usage.warm_up_seconds() > 0.1 * length_of(usage.trace)) {
    findings.push_back({"device_warm_up", usage.warm_up_seconds(),
                        "The trace includes the device's warm-up",
                        idle_text(usage) + warm_up_text(timeline, usage), kWarmUpRemedy});
  }
}

}  // namespace muzero::profile
