#include "profile/cover.h"

#include <algorithm>

#include "profile/slices.h"

namespace muzero::profile {

Cover::Cover(std::vector<Span> spans) : spans_(std::move(spans)) {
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

Cover::Span Cover::extent() const {
  return spans_.empty() ? Span() : Span(spans_.front().first, spans_.back().second);
}

Cover Cover::without(const Cover& other) const {
  std::vector<Span> rest;
  for (auto [start, end] : spans_) {
    for (auto hole = other.first_ending_after(start);
         hole != other.spans_.end() && hole->first < end; ++hole) {
      if (start < hole->first) rest.emplace_back(start, hole->first);
      start = hole->second;
    }
    if (start < end) rest.emplace_back(start, end);
  }
  return Cover(std::move(rest));
}

double Cover::length() const { return length_within(extent()); }

double Cover::length_within(Span span) const {
  int64_t sum = 0;
  for (auto each = first_ending_after(span.first);
       each != spans_.end() && each->first < span.second; ++each) {
    sum += std::min(each->second, span.second) - std::max(each->first, span.first);
  }
  return seconds(sum);
}

double Cover::enclosed(const Cover& other) const {
  int64_t sum = 0;
  for (const auto& [start, end] : other.spans_) {
    const auto around = first_ending_after(start);
    if (around != spans_.end() && around->first <= start && around->second >= end)
      sum += end - start;
  }
  return seconds(sum);
}

std::vector<Cover::Span>::const_iterator Cover::first_ending_after(int64_t time) const {
  return std::ranges::upper_bound(spans_, time, {}, &Span::second);
}

double length_of(Cover::Span span) { return seconds(span.second - span.first); }

}  // namespace muzero::profile
