#pragma once

#include <functional>

#include "profile/profile.h"

namespace muzero::profile {

/// Sorts slices whose `depth` holds their order in the file, and gives them their true depth.
/// Returns how many overlap an earlier one without lying inside it.
int64_t nest(std::deque<Slice>& slices);

/// Calls enter(slice) and leave(slice, self nanoseconds) as a thread would have.
template <class Enter, class Leave>
void walk(const Track& track, const Enter& enter, const Leave& leave) {
  std::vector<std::pair<const Slice*, int64_t>> open;
  const auto close_down_to = [&](size_t depth) {
    for (; open.size() > depth; open.pop_back()) leave(*open.back().first, open.back().second);
  };
  for (const Slice& slice : track.slices) {
    close_down_to(slice.depth);
    if (!open.empty())
      open.back().second = std::max<int64_t>(open.back().second - (slice.end - slice.start), 0);
    open.emplace_back(&slice, slice.end - slice.start);
    enter(slice);
  }
  close_down_to(0);
}

inline double seconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

using SliceKey = std::function<std::string(const Track&, const Label&)>;
/// A row for each key. A key nested within itself counts once in its total.
std::vector<Row> rows_by(const Timeline& timeline, const SliceKey& key,
                         std::vector<Edge>* edges = nullptr);

Profile profile_of(Timeline timeline);

}  // namespace muzero::profile
