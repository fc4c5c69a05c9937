#pragma once

#include "cli/commands.h"
#include "profile/profile.h"

namespace muzero::cli {

/// The options of all the `muzero profile` subcommands.
struct ProfileArguments {
  std::vector<std::string> files;
  std::vector<int> picks;
  bool merge = false;
  bool json = false;
  bool csv = false;
  int limit = 20;
  std::string sort = "self", filter, group, callers, callees;
  bool align = false;
  std::vector<std::string> mappings;
  std::optional<double> fail_above;
  std::string out, format;

  /// Reads the files, and applies --pick and --merge. Warnings go to stderr.
  std::vector<profile::Profile> read() const;
  /// How many of `rows` to show under --limit.
  size_t shown(size_t rows) const { return limit == 0 ? rows : std::min<size_t>(limit, rows); }
};

int profile_top(const ProfileArguments& arguments);
int profile_diff(const ProfileArguments& arguments);
int profile_explain(const ProfileArguments& arguments);
int profile_view(const ProfileArguments& arguments);
int profile_convert(const ProfileArguments& arguments);

Json row_json(const profile::Row& row);

}  // namespace muzero::cli
