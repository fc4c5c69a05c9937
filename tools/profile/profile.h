#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace muzero::profile {

/// A function, or all the slices of one name.
struct Row {
  std::string name;
  int64_t calls = 0;
  int64_t primitive_calls = 0;  // those that are not inside another of the same name
  double self_seconds = 0;
  double total_seconds = 0;

  Row& operator+=(const Row& other);
};

/// The calls that one function made of another.
struct Edge {
  std::string caller;
  Row callee;
  bool timed = true;  // the `profile` module and the sampler only count
};

struct Slice {
  int64_t start, end;  // in nanoseconds
  uint32_t label;
  uint32_t depth;
};

struct Track {
  std::string name;
  /// By start, parents first. A deque grows without holding two copies of a huge trace.
  std::deque<Slice> slices;
  /// Drawn on the timeline, and counted nowhere.
  bool asynchronous = false;
  /// The process's name, number and label. Each device is a process.
  std::string process;
  /// Which of the merged traces it comes from.
  int trace = 0;
};

struct Label {
  std::string name, category;
};

struct Timeline {
  std::vector<Label> labels;
  std::vector<Track> tracks;

  int64_t slices() const;
  /// The first start and the last end.
  std::pair<int64_t, int64_t> span() const;
};

/// What every reader produces.
struct Profile {
  std::string title;
  std::vector<Row> rows;
  std::vector<Edge> edges;
  /// Of the whole run, whatever the rows leave out. A trace's seconds are its span.
  int64_t total_calls = 0;
  int64_t primitive_calls = 0;
  double total_seconds = 0;
  /// Whether a function without a row may still have run.
  bool partial = false;
  /// False where the totals are only the rows' sums, and the whole run's are unknown.
  bool has_totals = true;
  std::optional<int64_t> rows_before_reduction;
  /// Counts are samples, and not calls.
  bool sampled = false;
  /// The step to which times were rounded.
  double resolution = 0;
  std::optional<Timeline> timeline;

  double self_seconds() const;
  void total_up_rows();
};

struct Reading {
  std::vector<Profile> profiles;
  std::vector<std::string> warnings;
};

Profile merge(std::vector<Profile> profiles);

}  // namespace muzero::profile
