#include "profile/profile.h"

#include <algorithm>
#include <map>

#include "core/text.h"

namespace muzero::profile {
namespace {

/// A dump's counts may be anything, and a sum of them must not wrap round.
void add_count(int64_t& sum, int64_t count) {
  if (__builtin_add_overflow(sum, count, &sum)) sum = INT64_MAX;
}

void append(Timeline& whole, Timeline part, const std::string& title) {
  const auto first_label = static_cast<uint32_t>(whole.labels.size());
  // Clocks of different runs share no origin, so the parts follow each other.
  const int64_t shift = whole.span().second - part.span().first;
  const int first_trace = whole.tracks.empty() ? 0 : whole.tracks.back().trace + 1;
  whole.labels.insert(whole.labels.end(), part.labels.begin(), part.labels.end());
  for (Track& track : part.tracks) {
    track.name = title + ": " + track.name;
    track.trace += first_trace;
    for (Slice& slice : track.slices)
      slice = {slice.start + shift, slice.end + shift, slice.label + first_label, slice.depth};
    whole.tracks.push_back(std::move(track));
  }
}

}  // namespace

Row& Row::operator+=(const Row& other) {
  add_count(calls, other.calls);
  add_count(primitive_calls, other.primitive_calls);
  self_seconds += other.self_seconds;
  total_seconds += other.total_seconds;
  return *this;
}

int64_t Timeline::slices() const {
  int64_t count = 0;
  for (const Track& track : tracks) count += track.asynchronous ? 0 : std::ssize(track.slices);
  return count;
}

std::pair<int64_t, int64_t> Timeline::span() const {
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
  for (const Track& track : tracks) {
    if (!track.slices.empty()) first = std::min(first, track.slices.front().start);
    for (const Slice& slice : track.slices) last = std::max(last, slice.end);
  }
  return first <= last ? std::pair(first, last) : std::pair<int64_t, int64_t>();
}

double Profile::self_seconds() const {
  double seconds = 0;
  for (const Row& row : rows) seconds += row.self_seconds;
  return seconds;
}

void Profile::total_up_rows() {
  Row sum;
  for (const Row& row : rows) sum += row;
  total_calls = sum.calls;
  primitive_calls = sum.primitive_calls;
  total_seconds = sum.self_seconds;
}

Profile merge(std::vector<Profile> profiles) {
  if (profiles.size() == 1) return std::move(profiles[0]);
  Profile whole{.title = fmt::format("{} profiles merged", profiles.size())};
  if (std::ranges::all_of(profiles, [](const Profile& part) { return part.timeline.has_value(); }))
    whole.timeline.emplace();
  std::map<std::string, size_t> rows;
  std::map<std::pair<std::string, std::string>, size_t> edges;
  for (Profile& part : profiles) {
    for (const Row& row : part.rows) {
      const auto [entry, is_new] = rows.try_emplace(row.name, whole.rows.size());
      (is_new ? whole.rows.emplace_back(row.name) : whole.rows[entry->second]) += row;
    }
    for (const Edge& edge : part.edges) {
      const auto [entry, is_new] =
          edges.try_emplace({edge.caller, edge.callee.name}, whole.edges.size());
      Edge& sum = is_new ? whole.edges.emplace_back(edge.caller, Row{edge.callee.name})
                         : whole.edges[entry->second];
      sum.callee += edge.callee;
      sum.timed = sum.timed && edge.timed;
    }
    add_count(whole.total_calls, part.total_calls);
    add_count(whole.primitive_calls, part.primitive_calls);
    whole.total_seconds += part.total_seconds;
    whole.partial = whole.partial || part.partial;
    whole.has_totals = whole.has_totals && part.has_totals;
    whole.sampled = whole.sampled || part.sampled;
    whole.resolution = std::max(whole.resolution, part.resolution);
    if (whole.timeline) append(*whole.timeline, std::move(*part.timeline), part.title);
  }
  return whole;
}

}  // namespace muzero::profile
