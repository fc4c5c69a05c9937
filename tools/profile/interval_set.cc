#include "profile/interval_set.h"

#include <algorithm>

#include "profile/slices.h"

namespace muzero::profile {

IntervalSet::IntervalSet(std::vector<Interval> intervals) : intervals_(std::move(intervals)) {
  std::ranges::sort(intervals_);
  size_t kept = 0;
  for (const auto& [start, end] : intervals_) {
    if (kept > 0 && start <= intervals_[kept - 1].end) {
      intervals_[kept - 1].end = std::max(intervals_[kept - 1].end, end);
    } else {
      intervals_[kept++] = {start, end};
    }
  }
  intervals_.resize(kept);
}

Interval IntervalSet::extent() const {
  return intervals_.empty() ? Interval()
                            : Interval(intervals_.front().start, intervals_.back().end);
}

IntervalSet IntervalSet::without(const IntervalSet& other) const {
  std::vector<Interval> rest;
  for (auto [start, end] : intervals_) {
    for (auto hole = other.first_ending_after(start);
         hole != other.intervals_.end() && hole->start < end; ++hole) {
      if (start < hole->start) rest.emplace_back(start, hole->start);
      start = hole->end;
    }
    if (start < end) rest.emplace_back(start, end);
  }
  return IntervalSet(std::move(rest));
}

double IntervalSet::length() const { return length_within(extent()); }

double IntervalSet::length_within(Interval interval) const {
  int64_t sum = 0;
  for (auto each = first_ending_after(interval.start);
       each != intervals_.end() && each->start < interval.end; ++each) {
    sum += std::min(each->end, interval.end) - std::max(each->start, interval.start);
  }
  return seconds(sum);
}

double IntervalSet::enclosed_length(const IntervalSet& other) const {
  int64_t sum = 0;
  for (const auto& [start, end] : other.intervals_) {
    const auto around = first_ending_after(start);
    if (around != intervals_.end() && around->start <= start && around->end >= end)
      sum += end - start;
  }
  return seconds(sum);
}

std::vector<Interval>::const_iterator IntervalSet::first_ending_after(int64_t time) const {
  return std::ranges::upper_bound(intervals_, time, {}, &Interval::end);
}

double length_of(Interval interval) { return seconds(interval.end - interval.start); }

}  // namespace muzero::profile
