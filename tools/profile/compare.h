#pragma once

#include "profile/profile.h"

namespace muzero::profile {

/// One function in two profiles. A side is empty if that profile is partial and has no row for it.
struct RowMatch {
  std::string name;
  std::optional<Row> before, after;
  /// Several functions share the name, and were paired by their order or added up.
  bool ambiguous = false;
};

/// Pairs the functions of two profiles, even if their lines, folders, addresses or notebook cells
/// changed. The largest change in self time comes first.
std::vector<RowMatch> match_rows(const Profile& before, const Profile& after);

/// The slices of two traces, paired in order.
struct Alignment {
  struct TimedSlice {
    std::string name;
    double seconds;
  };
  struct Pair {
    TimedSlice before, after;
  };
  std::vector<Pair> pairs;
  /// The slices that have no partner, summed by name.
  std::vector<Row> unpaired_before, unpaired_after;
};

/// Two wildcard patterns for slice names that mean the same operation.
struct NameMapping {
  std::string left, right;
};

/// Pairs the nth slice of a kind in one trace with the nth in the other. Slices are of one kind if
/// they share a name, or match the patterns of one mapping.
Alignment align(const Timeline& before, const Timeline& after,
                const std::vector<NameMapping>& mappings);

}  // namespace muzero::profile
