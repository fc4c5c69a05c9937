#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace muzero::profile {

/// The call counts and times of one function, or of all the slices with one name.
struct Row {
  std::string name;
  int64_t calls = 0;
  int64_t primitive_calls = 0;  // the calls that are not recursive, as in pstats
  double self_seconds = 0;
  double total_seconds = 0;

  Row& operator+=(const Row& other);
};

/// The calls from one function to another. `callee` has the counts and times of those calls alone.
struct Edge {
  std::string caller;
  Row callee;
  bool timed = true;  // false for Python's `profile` module and sampler, which only count calls
};

/// A start and an end, in nanoseconds.
struct Interval {
  int64_t start = 0, end = 0;

  auto operator<=>(const Interval&) const = default;
};

/// One timed event of a trace.
struct Slice {
  int64_t start, end;  // in nanoseconds
  uint32_t label;      // an index into Timeline::labels
  uint32_t depth;
};

/// The slices of one thread, one device stream, or one category of asynchronous events.
struct Track {
  std::string name;
  /// Sorted by start, parents first. A deque grows without holding two copies of a huge trace.
  std::deque<Slice> slices;
  /// An asynchronous track is drawn on the timeline, but left out of all totals.
  bool asynchronous = false;
  /// The process's name, number and label. Each device is a process.
  std::string process;
  /// The index of the trace that it came from, when several were merged.
  int trace = 0;
};

struct Label {
  std::string name, category;
};

/// The tracks of a trace, and the labels that their slices refer to.
struct Timeline {
  std::vector<Label> labels;
  std::vector<Track> tracks;

  /// The number of slices, leaving out asynchronous ones.
  int64_t slice_count() const;
  /// The interval from the first start to the last end.
  Interval span() const;
};

/// A profile, whether it was read from a cProfile dump, a printed pstats table or a Chrome trace.
struct Profile {
  std::string title;
  std::vector<Row> rows;
  std::vector<Edge> edges;
  /// These totals cover the whole run, including rows that were left out. For a trace,
  /// `total_seconds` is the length of its span.
  int64_t total_calls = 0;
  int64_t primitive_calls = 0;
  double total_seconds = 0;
  /// Whether a function without a row may still have run.
  bool partial = false;
  /// False where the totals are only the rows' sums, and the whole run's are unknown.
  bool has_totals = true;
  /// The number of rows that a pstats table had before it was shortened for printing.
  std::optional<int64_t> rows_before_reduction;
  /// Whether the counts are samples instead of calls.
  bool sampled = false;
  /// The step to which times were rounded.
  double resolution = 0;
  std::optional<Timeline> timeline;

  /// The sum of the rows' self times.
  double self_seconds() const;
  void set_totals_from_rows();
};

/// The profiles found in one input, and the warnings from reading it.
struct ReadResult {
  std::vector<Profile> profiles;
  std::vector<std::string> warnings;
};

/// Adds up rows and edges by name. If all the profiles are traces, their timelines are placed one
/// after another.
Profile merge(std::vector<Profile> profiles);

}  // namespace muzero::profile
