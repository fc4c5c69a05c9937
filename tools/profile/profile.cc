#include "profile/profile.h"

#include <algorithm>
#include <map>

#include "core/text.h"

namespace muzero::profile {
namespace {

/// Saturates instead of overflowing, since a dump may hold any counts.
void saturating_add(int64_t& sum, int64_t count) {
  if (__builtin_add_overflow(sum, count, &sum)) sum = INT64_MAX;
}

void append_timeline(Timeline& merged, Timeline part, const std::string& title) {
  const auto first_label = static_cast<uint32_t>(merged.labels.size());
  // Clocks of different runs share no origin, so the parts follow each other.
  const int64_t shift = merged.span().end - part.span().start;
  const int first_trace = merged.tracks.empty() ? 0 : merged.tracks.back().trace + 1;
  merged.labels.insert(merged.labels.end(), part.labels.begin(), part.labels.end());
  for (Track& track : part.tracks) {
    track.name = title + ": " + track.name;
    track.trace += first_trace;
    for (Slice& slice : track.slices)
      slice = {slice.start + shift, slice.end + shift, slice.label + first_label, slice.depth};
    merged.tracks.push_back(std::move(track));
  }
}

}  // namespace

Row& Row::operator+=(const Row& other) {
  saturating_add(calls, other.calls);
  saturating_add(primitive_calls, other.primitive_calls);
  self_seconds += other.self_seconds;
  total_seconds += other.total_seconds;
  return *this;
}

int64_t Timeline::slice_count() const {
  int64_t count = 0;
  for (const Track& track : tracks) count += track.asynchronous ? 0 : std::ssize(track.slices);
  return count;
}

Interval Timeline::span() const {
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
  for (const Track& track : tracks) {
    if (!track.slices.empty()) first = std::min(first, track.slices.front().start);
    for (const Slice& slice : track.slices) last = std::max(last, slice.end);
  }
  return first <= last ? Interval{first, last} : Interval{};
}

double Profile::self_seconds() const {
  double seconds = 0;
  for (const Row& row : rows) seconds += row.self_seconds;
  return seconds;
}

void Profile::set_totals_from_rows() {
  Row sum;
  for (const Row& row : rows) sum += row;
  total_calls = sum.calls;
  primitive_calls = sum.primitive_calls;
  total_seconds = sum.self_seconds;
}

Profile merge(std::vector<Profile> profiles) {
  if (profiles.size() == 1) return std::move(profiles[0]);
  Profile merged{.title = fmt::format("{} profiles merged", profiles.size())};
  if (std::ranges::all_of(profiles, [](const Profile& part) { return part.timeline.has_value(); }))
    merged.timeline.emplace();
  std::map<std::string, size_t> rows;
  std::map<std::pair<std::string, std::string>, size_t> edges;
  for (Profile& part : profiles) {
    for (const Row& row : part.rows) {
      const auto [entry, is_new] = rows.try_emplace(row.name, merged.rows.size());
      if (is_new) merged.rows.emplace_back(row.name);
      merged.rows[entry->second] += row;
    }
    for (const Edge& edge : part.edges) {
      const auto [entry, is_new] =
          edges.try_emplace({edge.caller, edge.callee.name}, merged.edges.size());
      if (is_new) merged.edges.emplace_back(edge.caller, Row{edge.callee.name});
      Edge& sum = merged.edges[entry->second];
      sum.callee += edge.callee;
      sum.timed = sum.timed && edge.timed;
    }
    saturating_add(merged.total_calls, part.total_calls);
    saturating_add(merged.primitive_calls, part.primitive_calls);
    merged.total_seconds += part.total_seconds;
    merged.partial = merged.partial || part.partial;
    merged.has_totals = merged.has_totals && part.has_totals;
    merged.sampled = merged.sampled || part.sampled;
    merged.resolution = std::max(merged.resolution, part.resolution);
    if (merged.timeline) append_timeline(*merged.timeline, std::move(*part.timeline), part.title);
  }
  return merged;
}

}  // namespace muzero::profile
