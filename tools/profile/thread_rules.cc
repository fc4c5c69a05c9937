// Findings from what a trace's threads do at the same time.

#include <algorithm>

#include "core/text.h"
#include "profile/devices.h"
#include "profile/explain.h"
#include "profile/names.h"
#include "profile/slices.h"

namespace muzero::profile {
namespace {

auto has_name(const Profile& profile, const std::string& name) {
  std::vector<bool> matches;
  for (const Label& label : profile.timeline->labels) matches.push_back(label.name == name);
  return [matches](const Slice& slice) { return matches[slice.label]; };
}

/// Whether a row is an operator, a runtime call or data loading. Such a call may span the device's
/// work without being a wrapper.
bool is_host_work(const Profile& profile, const DeviceMap& map, const Row& row) {
  const std::vector<Label>& labels = profile.timeline->labels;
  const auto label = std::ranges::find(labels, row.name, &Label::name) - labels.begin();
  const Activity activity = map.activity(label);
  return activity != Activity::profiler && activity != Activity::other;
}

/// A wrapper is a slice that does no work itself, and only spans the work of other threads. If the
/// row is one, its threads are removed from `tracks`.
std::optional<Finding> find_wrapper(const Profile& profile, const Row& row, Tracks& tracks) {
  if (row.self_seconds < 0.5 * profile.total_seconds || row.self_seconds < 0.9 * row.total_seconds)
    return std::nullopt;
  const auto is_wrapper = has_name(profile, row.name);
  Tracks others = tracks;
  std::erase_if(others,
                [&](const Track* track) { return std::ranges::any_of(track->slices, is_wrapper); });
  int64_t slices = 0;
  for (const Track* track : others) slices += std::ssize(track->slices);
  const IntervalSet work(others);
  const double inside = IntervalSet(tracks, is_wrapper).enclosed_length(work);
  if (slices < 5 * row.calls || inside < 0.9 * work.length() || inside < 0.25 * row.self_seconds)
    return std::nullopt;
  tracks = others;
  // A wrapper's real cost is only the time in which nothing else runs.
  return Finding{
      "wrapper", std::max(row.self_seconds - inside, 0.0), row.name + " is only a wrapper",
      fmt::format("It shows {} of self time, and yet only spans the work of other threads: {} "
                  "slices that fill {} of it.",
                  share_text(row.self_seconds, profile), with_commas(static_cast<double>(slices)),
                  duration_text(inside)),
      "It does no work of its own. Pass over it in the table, and look at what runs meanwhile."};
}

/// Reports a row whose slices run one after another for most of the trace.
std::optional<Finding> find_critical_path(const Profile& profile, const Row& row,
                                          const Tracks& tracks, bool on_device) {
  if (tracks.size() < 2 || row.calls < 5 || row.self_seconds < 0.6 * profile.total_seconds)
    return std::nullopt;
  const auto is_in_chain = has_name(profile, row.name);
  const double running = IntervalSet(tracks, is_in_chain).length();
  if (running < 0.95 * row.total_seconds) return std::nullopt;
  // One slow slice, such as a first call that compiles, does not make a chain of the rest.
  double longest = 0;
  for (const Track* track : tracks) {
    for (const Slice& slice : track->slices) {
      if (is_in_chain(slice)) longest = std::max(longest, seconds(slice.end - slice.start));
    }
  }
  if (running - longest < 0.5 * (profile.total_seconds - longest)) return std::nullopt;
  const std::string description =
      contains_pattern(row.name, "conv*d") || contains_pattern(row.name, "convolution")
          ? "convolutions"
          : row.name + " slices";
  return Finding{
      "critical_path", running,
      fmt::format("A chain of {} takes {:.0f}% of the run", description,
                  100 * running / profile.total_seconds),
      fmt::format("{} slices of {} run one after another for {}, so they are the critical path.",
                  with_commas(static_cast<double>(row.calls)), row.name,
                  share_text(running, profile)),
      on_device ? "The device is the bottleneck. Make these kernels cheaper: smaller inputs, lower "
                  "precision or a better algorithm."
                : "Make these operations cheaper: smaller inputs, lower precision, better kernels "
                  "or an accelerator. A trace does not show an operation's own workers, so it "
                  "cannot say how many cores they use."};
}

/// Only threads that carry real work count: a pool may hold many that were barely used.
std::optional<Finding> find_idle_threads(const Profile& profile, const Tracks& tracks) {
  struct BusyThread {
    double seconds;
    const Track* track;
  };
  std::vector<BusyThread> working;
  double sum = 0;
  for (const Track* track : tracks) {
    const double busy = IntervalSet({track}).length();
    if (busy >= 0.15 * profile.total_seconds) {
      working.push_back({busy, track});
      sum += busy;
    }
  }
  const double mean_busy = sum / static_cast<double>(std::max<size_t>(working.size(), 1));
  if (working.size() < 2 || mean_busy > 0.65 * profile.total_seconds) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(working, {}, &BusyThread::seconds);
  return Finding{
      "idle_threads", profile.total_seconds - mean_busy, "Threads stand idle",
      fmt::format("{} threads are busy for {} on average: from {} ({}) to {} ({}).", working.size(),
                  share_text(mean_busy, profile), duration_text(least.seconds), least.track->name,
                  duration_text(most.seconds), most.track->name),
      "Overlap the stages that now take turns, or move work off the busiest thread. "
      "Check first whether its operations have workers of their own."};
}

}  // namespace

void explain_threads(const Profile& profile, const DeviceMap& map, std::vector<Finding>& findings) {
  constexpr size_t kMaxRowsExamined = 8;
  Tracks tracks;
  for (const Track& track : profile.timeline->tracks) {
    if (!track.asynchronous) tracks.push_back(&track);
  }
  std::vector<Row> rows = profile.rows;
  std::ranges::stable_sort(rows, std::greater(), &Row::self_seconds);
  rows.resize(std::min(rows.size(), kMaxRowsExamined));
  const bool has_device = !map.devices().empty();
  bool found_critical_path = false;
  for (const Row& row : rows) {
    const bool on_device = map.kernel_names().contains(row.name);
    std::optional<Finding> finding;
    if (!on_device && !(has_device && is_host_work(profile, map, row)))
      finding = find_wrapper(profile, row, tracks);
    // A host that feeds a device is judged by the device's idle time.
    if (!finding && !found_critical_path && on_device == has_device) {
      finding = find_critical_path(profile, row, tracks, on_device);
      found_critical_path = finding.has_value();
    }
    if (finding) findings.push_back(*finding);
  }
  // Host threads are meant to wait for a device, and its streams to take turns.
  if (has_device) return;
  if (const std::optional<Finding> idle = find_idle_threads(profile, tracks))
    findings.push_back(*idle);
}

}  // namespace muzero::profile
