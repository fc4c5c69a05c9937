#pragma once

#include <array>

#include "profile/profile.h"

namespace muzero::profile {

/// One function in two profiles. A side is empty where a partial profile says nothing of it.
struct RowMatch {
  std::string name;
  std::optional<Row> before, after;
  /// Several functions share the name, and were paired by their order or added up.
  bool ambiguous = false;
};

/// Matches across moved lines, folders, addresses and notebook cells. The largest change is first.
std::vector<RowMatch> match_rows(const Profile& before, const Profile& after);

struct Alignment {
  struct Timed {
    std::string name;
    double seconds;
  };
  std::vector<std::pair<Timed, Timed>> pairs;
  /// For each of the two traces, by name.
  std::array<std::vector<Row>, 2> left_over;
};

/// Pairs the nth slice of a kind in one trace with the nth in the other. Slices are of one kind if
/// they share a name, or fit the two patterns of a mapping.
Alignment align(const Timeline& before, const Timeline& after,
                const std::vector<std::pair<std::string, std::string>>& mappings);

}  // namespace muzero::profile
