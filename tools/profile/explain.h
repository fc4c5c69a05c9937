#pragma once

#include "profile/profile.h"

namespace muzero::profile {

class DeviceMap;
struct DeviceUsage;

/// A likely cause of slowness, with the evidence for it and a suggested remedy.
struct Finding {
  std::string rule;
  double seconds;  // the time that the finding concerns, by which findings are ranked
  std::string title, evidence, remedy;
};

/// Runs every rule and returns the few costliest findings, in order. A healthy profile has none.
std::vector<Finding> explain(const Profile& profile);

// The rules are grouped by what they examine. Each group appends to `findings`.
void explain_calls(const Profile& profile, const DeviceMap& map, std::vector<Finding>& findings);
void explain_threads(const Profile& profile, const DeviceMap& map, std::vector<Finding>& findings);
void explain_devices(const Profile& profile, const DeviceMap& map, std::vector<Finding>& findings);

std::string duration_text(double seconds);
/// Formats a share of the run, such as "9.0 s of 11.6 s (78%)".
std::string share_text(double seconds, const Profile& profile);
/// A sentence such as "The device (GPU 0) is idle for 98 ms of 100 ms (98%), and for …".
std::string idle_text(const DeviceUsage& usage);

}  // namespace muzero::profile
