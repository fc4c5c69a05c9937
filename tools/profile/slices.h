#pragma once

#include <functional>

#include "profile/profile.h"

namespace muzero::profile {

/// Sorts the slices and sets their depths. On entry, `depth` holds each slice's order in the file.
/// Returns how many slices overlap an earlier one without lying inside it.
int64_t sort_and_nest(std::deque<Slice>& slices);

/// Visits a track depth first, calling enter(slice) and leave(slice, self time in nanoseconds).
template <class Enter, class Leave>
void walk(const Track& track, const Enter& enter, const Leave& leave) {
  struct OpenSlice {
    const Slice* slice;
    int64_t self_time;
  };
  std::vector<OpenSlice> open;
  const auto close_down_to = [&](size_t depth) {
    for (; open.size() > depth; open.pop_back()) leave(*open.back().slice, open.back().self_time);
  };
  for (const Slice& slice : track.slices) {
    close_down_to(slice.depth);
    if (!open.empty())
      open.back().self_time =
          std::max<int64_t>(open.back().self_time - (slice.end - slice.start), 0);
    open.push_back({&slice, slice.end - slice.start});
    enter(slice);
  }
  close_down_to(0);
}

inline double seconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

using SliceKey = std::function<std::string(const Track&, const Label&)>;
/// Sums the slices into a row for each key. A slice inside another with the same key adds nothing
/// to the total time.
std::vector<Row> rows_by(const Timeline& timeline, const SliceKey& key,
                         std::vector<Edge>* edges = nullptr);

/// Makes a profile from a trace, with a row for each slice name.
Profile profile_of(Timeline timeline);

}  // namespace muzero::profile
