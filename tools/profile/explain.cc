#include "profile/explain.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "profile/devices.h"

namespace muzero::profile {
namespace {

/// Reports a table whose times were rounded too much to be ranked.
std::optional<Finding> find_coarse_times(const Profile& profile) {
  constexpr double kMinRoundingSteps = 4.5;
  const double largest = std::ranges::max(profile.rows, {}, &Row::self_seconds).self_seconds;
  // In a reduced table the rows that matter may simply be missing.
  const bool may_hide_large_rows =
      profile.partial && profile.total_seconds > 1000 * profile.resolution;
  if (largest >= kMinRoundingSteps * profile.resolution || may_hide_large_rows) return std::nullopt;
  return Finding{
      "too_coarse", profile.total_seconds, "The times are too coarse to rank",
      fmt::format(
          "The run took {}, times are printed in steps of {}, and {} of {} rows round to zero.",
          duration_text(profile.total_seconds), duration_text(profile.resolution),
          std::ranges::count(profile.rows, 0.0, &Row::self_seconds), profile.rows.size()),
      "Profile a larger input, or save the binary dump (python -m cProfile -o FILE), "
      "which keeps every digit."};
}

}  // namespace

std::string duration_text(double seconds) {
  const double magnitude = std::abs(seconds);
  const auto in_unit = [&](double scale, const char* unit) {
    const int decimals = magnitude * scale >= 100 || magnitude == 0 ? 0 : 1;
    return fmt::format("{:.{}f} {}", seconds * scale, decimals, unit);
  };
  if (magnitude >= 1 || magnitude == 0) return in_unit(1, "s");
  return magnitude >= 1e-3 ? in_unit(1e3, "ms") : in_unit(1e6, "µs");
}

std::string share_text(double seconds, const Profile& profile) {
  return fmt::format("{} of {} ({:.0f}%)", duration_text(seconds),
                     duration_text(profile.total_seconds), 100 * seconds / profile.total_seconds);
}

std::vector<Finding> explain(const Profile& profile) {
  constexpr size_t kMaxFindings = 5;
  if (profile.rows.empty()) return {};
  if (const std::optional<Finding> coarse = find_coarse_times(profile);
      coarse && profile.resolution > 0)
    return {*coarse};
  if (profile.total_seconds <= 0) return {};
  std::vector<Finding> findings;
  const DeviceMap map = profile.timeline ? DeviceMap(*profile.timeline) : DeviceMap();
  explain_devices(profile, map, findings);
  explain_calls(profile, map, findings);
  if (profile.timeline) explain_threads(profile, map, findings);
  std::ranges::stable_sort(findings, std::greater(), &Finding::seconds);
  findings.resize(std::min(findings.size(), kMaxFindings));
  return findings;
}

}  // namespace muzero::profile
