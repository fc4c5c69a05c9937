#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/profile_commands.h"
#include "core/text.h"
#include "profile/explain.h"
#include "profile/export.h"
#include "profile/host_time.h"

namespace muzero::cli {
namespace {

using profile::Activity;
using profile::DeviceUsage;
using profile::Profile;

Json device_json(const DeviceUsage& usage, const std::vector<profile::HostTime>& times) {
  const auto seconds_on = [&](Activity activity) {
    for (const profile::HostTime& time : times) {
      if (time.activity == activity) return time.seconds;
    }
    return 0.0;
  };
  return {{"name", usage.name},
          {"busy_seconds", usage.busy.length()},
          {"idle_seconds", usage.idle.length()},
          {"idle_share", usage.idle_share()},
          {"active_idle_share", usage.active_idle_share()},
          {"host_seconds",
           {{"warm_up", usage.warm_up_seconds()},
            {"data_loading", seconds_on(Activity::data_loading)},
            {"operators", seconds_on(Activity::host_operator)},
            {"runtime_calls", seconds_on(Activity::runtime_call)},
            {"copies_and_synchronisation", seconds_on(Activity::blocking_call)},
            {"other", seconds_on(Activity::other)}}}};
}

}  // namespace

int profile_explain(const ProfileArguments& arguments) {
  Json all = Json::array();
  for (const Profile& profile : arguments.read()) {
    if (!arguments.json)
      std::cout << (all.empty() ? "" : "\n") << printable(profile.title) << ": "
                << summary_text(profile) << '\n';
    Json devices = Json::array();
    if (profile.timeline) {
      const profile::DeviceMap map(*profile.timeline);
      for (const DeviceUsage& usage : device_usages(*profile.timeline, map)) {
        if (arguments.json) {
          devices.push_back(device_json(usage, host_times(*profile.timeline, map, usage)));
        } else {
          std::cout << printable(idle_text(usage)) << '\n';
        }
      }
    }
    Json findings = Json::array();
    for (const auto& [rule, seconds, title, evidence, remedy] : explain(profile)) {
      findings.push_back({{"rule", rule},
                          {"seconds", seconds},
                          {"title", title},
                          {"evidence", evidence},
                          {"remedy", remedy}});
      if (arguments.json) continue;
      std::cout << '\n'
                << findings.size() << ". " << printable(title) << " ("
                << profile::duration_text(seconds) << " at stake)\n   " << printable(evidence)
                << "\n   Remedy: " << remedy << '\n';
    }
    if (findings.empty() && !arguments.json) std::cout << "No findings.\n";
    all.push_back({{"title", profile.title},
                   {"total_seconds", profile.total_seconds},
                   {"devices", devices},
                   {"findings", findings}});
  }
  if (arguments.json) print_json({{"profiles", all}});
  return 0;
}

}  // namespace muzero::cli
