// Findings from what a trace's threads do at the same time.

#include <algorithm>
#include <numeric>

#include "core/text.h"
#include "profile/explain.h"
#include "profile/names.h"
#include "profile/slices.h"

namespace muzero::profile {
namespace {

using Tracks = std::vector<const Track*>;

/// The times at which at least one chosen slice was running.
class Cover {
 public:
  template <class Choose>
  Cover(const Tracks& tracks, const Choose& choose) {
    for (const Track* track : tracks) {
      for (const Slice& slice : track->slices) {
        if (choose(slice)) spans_.emplace_back(slice.start, slice.end);
      }
    }
    std::ranges::sort(spans_);
    size_t kept = 0;
    for (const auto& [start, end] : spans_) {
      if (kept > 0 && start <= spans_[kept - 1].second) {
        spans_[kept - 1].second = std::max(spans_[kept - 1].second, end);
      } else {
        spans_[kept++] = {start, end};
      }
    }
    spans_.resize(kept);
  }
  explicit Cover(const Tracks& tracks)
      : Cover(tracks, [](const Slice& slice) { return slice.depth == 0; }) {}

  double length() const {
    int64_t sum = 0;
    for (const auto& [start, end] : spans_) sum += end - start;
    return seconds(sum);
  }

  /// The length of the spans of `other` that lie wholly inside these.
  double enclosed(const Cover& other) const {
    int64_t sum = 0;
    for (const auto& [start, end] : other.spans_) {
      const auto after = std::ranges::upper_bound(spans_, std::pair(start, INT64_MAX));
      if (after != spans_.begin() && std::prev(after)->second >= end) sum += end - start;
    }
    return seconds(sum);
  }

 private:
  std::vector<std::pair<int64_t, int64_t>> spans_;
};

auto has_name(const Profile& profile, const std::string& name) {
  std::vector<bool> matches;
  for (const Label& label : profile.timeline->labels) matches.push_back(label.name == name);
  return [matches](const Slice& slice) { return matches[slice.label]; };
}

/// If the row is a wrapper, its threads are taken out of `tracks`.
std::optional<Finding> wrapper(const Profile& profile, const Row& row, Tracks& tracks) {
  if (row.self_seconds < 0.5 * profile.total_seconds || row.self_seconds < 0.9 * row.total_seconds)
    return std::nullopt;
  const auto is_it = has_name(profile, row.name);
  Tracks others = tracks;
  std::erase_if(others,
                [&](const Track* track) { return std::ranges::any_of(track->slices, is_it); });
  int64_t slices = 0;
  for (const Track* track : others) slices += std::ssize(track->slices);
  const Cover work(others);
  const double inside = Cover(tracks, is_it).enclosed(work);
  if (slices < 5 * row.calls || inside < 0.9 * work.length() || inside < 0.25 * row.self_seconds)
    return std::nullopt;
  tracks = others;
  // It misleads, and costs only the time in which nothing else runs.
  return Finding{
      "wrapper", std::max(row.self_seconds - inside, 0.0), row.name + " is only a wrapper",
      concat("It shows ", share_text(row.self_seconds, profile),
             " of self time, and yet only spans the work of other threads: ",
             with_commas(static_cast<double>(slices)), " slices that fill ", duration_text(inside),
             " of it."),
      "It does no work of its own. Pass over it in the table, and look at what runs meanwhile."};
}

std::optional<Finding> chain(const Profile& profile, const Row& row, const Tracks& tracks) {
  if (tracks.size() < 2 || row.calls < 5 || row.self_seconds < 0.6 * profile.total_seconds)
    return std::nullopt;
  const double running = Cover(tracks, has_name(profile, row.name)).length();
  if (running < 0.95 * row.total_seconds) return std::nullopt;
  const std::string links = mentions(row.name, "conv*d") || mentions(row.name, "convolution")
                                ? "convolutions"
                                : row.name + " slices";
  return Finding{"critical_path", running,
                 concat("A chain of ", links, " takes ",
                        fixed(100 * running / profile.total_seconds, 0), "% of the run"),
                 concat(with_commas(static_cast<double>(row.calls)), " slices of ", row.name,
                        " run one after another for ", share_text(running, profile),
                        ", so they are the critical path."),
                 "Make these operations cheaper: smaller inputs, lower precision, better kernels "
                 "or an accelerator. "
                 "A trace does not show an operation's own workers, so it cannot say how many "
                 "cores they use."};
}

/// Only threads that carry real work count: a pool may hold many that were barely used.
std::optional<Finding> idle_threads(const Profile& profile, const Tracks& tracks) {
  std::vector<std::pair<double, const Track*>> working;
  double sum = 0;
  for (const Track* track : tracks) {
    const double busy = Cover({track}).length();
    if (busy >= 0.15 * profile.total_seconds) sum += working.emplace_back(busy, track).first;
  }
  const double even = sum / static_cast<double>(std::max<size_t>(working.size(), 1));
  if (working.size() < 2 || even > 0.65 * profile.total_seconds) return std::nullopt;
  const auto [least, most] =
      std::ranges::minmax(working, {}, &std::pair<double, const Track*>::first);
  return Finding{"idle_threads", profile.total_seconds - even, "Threads stand idle",
                 concat(working.size(), " threads are busy for ", share_text(even, profile),
                        " on average: from ", duration_text(least.first), " (", least.second->name,
                        ") to ", duration_text(most.first), " (", most.second->name, ")."),
                 "Overlap the stages that now take turns, or move work off the busiest thread. "
                 "Check first whether its operations have workers of their own."};
}

}  // namespace

void explain_threads(const Profile& profile, std::vector<Finding>& findings) {
  constexpr size_t kMostCandidates = 8;
  Tracks tracks;
  for (const Track& track : profile.timeline->tracks) {
    if (!track.asynchronous) tracks.push_back(&track);
  }
  std::vector<Row> rows = profile.rows;
  std::ranges::stable_sort(rows, std::greater(), &Row::self_seconds);
  rows.resize(std::min(rows.size(), kMostCandidates));
  bool chained = false;
  for (const Row& row : rows) {
    std::optional<Finding> finding = wrapper(profile, row, tracks);
    if (!finding && !chained) chained = (finding = chain(profile, row, tracks)).has_value();
    if (finding) findings.push_back(*finding);
  }
  if (const std::optional<Finding> idle = idle_threads(profile, tracks)) findings.push_back(*idle);
}

}  // namespace muzero::profile
