#include "profile/explain.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "profile/devices.h"

namespace muzero::profile {
namespace {

std::optional<Finding> too_coarse(const Profile& profile) {
  constexpr double kFewestSteps = 4.5;
  const double largest = std::ranges::max(profile.rows, {}, &Row::self_seconds).self_seconds;
  // In a reduced table the rows that matter may simply be missing.
  const bool hides_more = profile.partial && profile.total_seconds > 1000 * profile.resolution;
  if (largest >= kFewestSteps * profile.resolution || hides_more) return std::nullopt;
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
  const double size = std::abs(seconds);
  const auto [scale, unit] = size >= 1 || size == 0 ? std::pair(1.0, " s")
                             : size >= 1e-3         ? std::pair(1e3, " ms")
                                                    : std::pair(1e6, " µs");
  return fmt::format("{:.{}f}", seconds * scale, size * scale >= 100 || size == 0 ? 0 : 1) + unit;
}

std::string share_text(double seconds, const Profile& profile) {
  return fmt::format("{} of {} ({:.0f}%)", duration_text(seconds),
                     duration_text(profile.total_seconds), 100 * seconds / profile.total_seconds);
}

std::vector<Finding> explain(const Profile& profile) {
  constexpr size_t kMostFindings = 5;
  if (profile.rows.empty()) return {};
  if (const std::optional<Finding> coarse = too_coarse(profile); coarse && profile.resolution > 0)
    return {*coarse};
  if (profile.total_seconds <= 0) return {};
  std::vector<Finding> findings;
  const DeviceMap map = profile.timeline ? DeviceMap(*profile.timeline) : DeviceMap();
  explain_devices(profile, map, findings);
  explain_calls(profile, map, findings);
  if (profile.timeline) explain_threads(profile, map, findings);
  std::ranges::stable_sort(findings, std::greater(), &Finding::seconds);
  findings.resize(std::min(findings.size(), kMostFindings));
  return findings;
}

}  // namespace muzero::profile
