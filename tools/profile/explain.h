#pragma once

#include "profile/profile.h"

namespace muzero::profile {

class DeviceMap;
struct DeviceUsage;

struct Finding {
  std::string rule;
  double seconds;  // at stake
  std::string title, evidence, remedy;
};

/// A few findings, the costliest first. A healthy profile has none.
std::vector<Finding> explain(const Profile& profile);

// The rules, by what they look at. Each appends what it finds.
void explain_calls(const Profile& profile, const DeviceMap& map, std::vector<Finding>& findings);
void explain_threads(const Profile& profile, const DeviceMap& map, std::vector<Finding>& findings);
void explain_devices(const Profile& profile, const DeviceMap& map, std::vector<Finding>& findings);

std::string duration_text(double seconds);
/// "9.01 s of 11.6 s (78%)"
std::string share_text(double seconds, const Profile& profile);
/// "The device (GPU 0) is idle for 98 ms of 100 ms (98%), and for …"
std::string idle_text(const DeviceUsage& usage);

}  // namespace muzero::profile
