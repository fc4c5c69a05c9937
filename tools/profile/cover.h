#pragma once

#include "profile/profile.h"

namespace muzero::profile {

using Tracks = std::vector<const Track*>;

/// A set of times, such as those at which at least one chosen slice was running.
class Cover {
 public:
  /// A start and an end, in nanoseconds.
  using Span = std::pair<int64_t, int64_t>;

  explicit Cover(std::vector<Span> spans);
  template <class Choose>
  Cover(const Tracks& tracks, const Choose& choose) : Cover(spans_of(tracks, choose)) {}
  explicit Cover(const Tracks& tracks)
      : Cover(tracks, [](const Slice& slice) { return slice.depth == 0; }) {}

  /// They are sorted, and do not touch.
  const std::vector<Span>& spans() const { return spans_; }
  /// From the first start to the last end.
  Span extent() const;
  Cover without(const Cover& other) const;

  // These are in seconds.
  double length() const;
  double length_within(Span span) const;
  /// The length of the spans of `other` that lie wholly inside these.
  double enclosed(const Cover& other) const;

 private:
  template <class Choose>
  static std::vector<Span> spans_of(const Tracks& tracks, const Choose& choose) {
    std::vector<Span> spans;
    for (const Track* track : tracks) {
      for (const Slice& slice : track->slices) {
        if (choose(slice)) spans.emplace_back(slice.start, slice.end);
      }
    }
    return spans;
  }

  std::vector<Span>::const_iterator first_ending_after(int64_t time) const;

  std::vector<Span> spans_;
};

/// In seconds.
double length_of(Cover::Span span);

}  // namespace muzero::profile
