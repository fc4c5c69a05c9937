#pragma once

#include "profile/profile.h"

namespace muzero::profile {

using Tracks = std::vector<const Track*>;

/// A set of times, such as those at which at least one chosen slice was running.
class IntervalSet {
 public:
  explicit IntervalSet(std::vector<Interval> intervals);
  /// The times at which a slice that passes `predicate` is running.
  template <class Predicate>
  IntervalSet(const Tracks& tracks, const Predicate& predicate)
      : IntervalSet(intervals_of(tracks, predicate)) {}
  /// The times at which any slice is running.
  explicit IntervalSet(const Tracks& tracks)
      : IntervalSet(tracks, [](const Slice& slice) { return slice.depth == 0; }) {}

  /// The interval from the first start to the last end.
  Interval extent() const;
  IntervalSet without(const IntervalSet& other) const;

  // These lengths are in seconds.
  double length() const;
  double length_within(Interval interval) const;
  /// The total length of the intervals of `other` that lie wholly inside this set.
  double enclosed_length(const IntervalSet& other) const;

 private:
  template <class Predicate>
  static std::vector<Interval> intervals_of(const Tracks& tracks, const Predicate& predicate) {
    std::vector<Interval> intervals;
    for (const Track* track : tracks) {
      for (const Slice& slice : track->slices) {
        if (predicate(slice)) intervals.emplace_back(slice.start, slice.end);
      }
    }
    return intervals;
  }

  std::vector<Interval>::const_iterator first_ending_after(int64_t time) const;

  std::vector<Interval> intervals_;  // sorted, and no two touch
};

/// The length in seconds.
double length_of(Interval interval);

}  // namespace muzero::profile
