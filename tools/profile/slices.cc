#include "profile/slices.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace muzero::profile {
namespace {

/// The totals of one row. They are whole nanoseconds, so that millions of small times add up
/// exactly.
struct SliceTotals {
  int64_t calls = 0, outermost = 0;
  __int128 self = 0, total = 0;
  int open = 0;

  void add(const Slice& slice, int64_t self_time, bool is_outermost) {
    ++calls;
    self += self_time;
    outermost += is_outermost ? 1 : 0;
    total += is_outermost ? slice.end - slice.start : 0;
  }
  Row row(const std::string& name) const {
    return {name, calls, outermost, static_cast<double>(self) / 1e9,
            static_cast<double>(total) / 1e9};
  }
};

}  // namespace

int64_t sort_and_nest(std::deque<Slice>& slices) {
  const auto earlier = [](const Slice& a, const Slice& b) {
    if (a.start != b.start) return a.start < b.start;
    if (a.end != b.end) return a.end > b.end;
    return a.depth < b.depth;
  };
  if (!std::ranges::is_sorted(slices, earlier)) std::ranges::sort(slices, earlier);
  int64_t overlaps = 0;
  std::vector<int64_t> ends;
  for (Slice& slice : slices) {
    bool overlapped = false;
    for (; !ends.empty() && (ends.back() <= slice.start || ends.back() < slice.end);
         ends.pop_back()) {
      overlapped = overlapped || ends.back() > slice.start;
    }
    overlaps += overlapped ? 1 : 0;
    slice.depth = static_cast<uint32_t>(ends.size());
    ends.push_back(slice.end);
  }
  return overlaps;
}

std::vector<Row> rows_by(const Timeline& timeline, const SliceKey& key, std::vector<Edge>* edges) {
  std::vector<std::string> names;
  std::unordered_map<std::string, uint32_t> index_by_name;
  std::vector<SliceTotals> sums;
  std::unordered_map<uint64_t, SliceTotals> edge_sums;  // keyed by caller << 32 | callee
  // Each label's row is cached, and holds only for the track in which it was looked up.
  struct CachedRow {
    const Track* track = nullptr;
    uint32_t index = 0;
  };
  std::vector<CachedRow> row_of_label(timeline.labels.size());
  std::vector<uint32_t> stack;
  for (const Track& track : timeline.tracks) {
    if (track.asynchronous) continue;
    const auto enter = [&](const Slice& slice) {
      if (row_of_label[slice.label].track != &track) {
        const auto [entry, is_new] =
            index_by_name.try_emplace(key(track, timeline.labels[slice.label]), names.size());
        if (is_new) names.push_back(entry->first);
        sums.resize(names.size());
        row_of_label[slice.label] = {&track, entry->second};
      }
      stack.push_back(row_of_label[slice.label].index);
      ++sums[stack.back()].open;
    };
    walk(track, enter, [&](const Slice& slice, int64_t self) {
      const uint32_t index = stack.back();
      stack.pop_back();
      const bool outermost = --sums[index].open == 0;
      sums[index].add(slice, self, outermost);
      if (edges != nullptr && !stack.empty())
        edge_sums[uint64_t{stack.back()} << 32 | index].add(slice, self, outermost);
    });
  }
  for (const auto& [pair, sum] : std::map(edge_sums.begin(), edge_sums.end())) {
    edges->push_back({names[pair >> 32], sum.row(names[pair & UINT32_MAX])});
  }
  std::vector<Row> rows(names.size());
  for (size_t i = 0; i < names.size(); ++i) rows[i] = sums[i].row(names[i]);
  return rows;
}

Profile profile_of(Timeline timeline) {
  Profile profile;
  profile.rows = rows_by(
      timeline, [](const Track&, const Label& label) { return label.name; }, &profile.edges);
  profile.set_totals_from_rows();
  const auto [first, last] = timeline.span();
  profile.total_seconds = seconds(last - first);
  profile.timeline = std::move(timeline);
  return profile;
}

}  // namespace muzero::profile
