#include "cli/profile_commands.h"

#include <algorithm>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "profile/call_tree.h"
#include "profile/dump.h"
#include "profile/export.h"
#include "profile/read.h"

namespace muzero::cli {

using profile::Profile;

namespace {

/// Refuses to convert a profile with nothing in it. Other programs cannot open an empty dump, and
/// show nothing for empty stacks.
void require_content(const Profile& profile, const std::string& format) {
  // Speedscope draws a trace's slices as they are, asynchronous or not.
  if (format == "speedscope" && profile.timeline) return;
  const auto refuse = [&](const char* cause) {
    throw InputError(fmt::format("{}: there is nothing to put in {}: {}", profile.title,
                                 format == "pstats" ? "a dump" : "stacks", cause));
  };
  if (profile.rows.empty()) {
    refuse(profile.timeline
               ? "all its slices are asynchronous; use `profile view` or --to speedscope"
               : "it has no functions");
  }
  if (format == "pstats") return;
  const double seconds = call_tree(profile)[0].total_seconds;
  if (format == "folded" && seconds < 0.5e-6) refuse("its times add up to less than a microsecond");
  if (format == "speedscope" && seconds <= 0) refuse("all its times are zero");
}

std::string convert_profile(const Profile& profile, const std::string& format) {
  if (format == "pstats") return to_dump(profile);
  if (format == "folded") return to_folded(profile);
  return to_speedscope(profile);
}

}  // namespace

std::vector<Profile> ProfileArguments::read() const {
  std::vector<Profile> all;
  for (const std::string& file : files) {
    profile::ReadResult reading = profile::read_profiles([&] { return profile::open_source(file); },
                                                         file == "-" ? "standard input" : file);
    for (const std::string& warning : reading.warnings)
      std::cerr << "warning: " << printable(warning) << '\n';
    std::ranges::move(reading.profiles, std::back_inserter(all));
  }
  std::vector<Profile> picked;
  for (const int pick : picks) {
    if (pick > std::ssize(all))
      throw InputError(fmt::format("--pick {} is past the {} profiles found", pick, all.size()));
    picked.push_back(all[pick - 1]);
  }
  if (picks.empty()) picked = std::move(all);
  if (!merge) return picked;
  std::vector<Profile> merged;
  merged.push_back(profile::merge(std::move(picked)));
  return merged;
}

Json row_json(const profile::Row& row) {
  return {{"name", row.name},
          {"calls", row.calls},
          {"primitive_calls", row.primitive_calls},
          {"self_seconds", row.self_seconds},
          {"total_seconds", row.total_seconds}};
}

int profile_view(const ProfileArguments& arguments) {
  const std::vector<Profile> profiles = arguments.read();
  const auto is_empty = [](const Profile& each) { return each.rows.empty() && !each.timeline; };
  if (std::ranges::all_of(profiles, is_empty))
    throw InputError(profiles[0].title +
                     ": there is nothing to put on a page: it has no functions");
  write_output(arguments.out, to_page(profiles), arguments.files, arguments.json);
  return 0;
}

int profile_convert(const ProfileArguments& arguments) {
  const std::map<std::string, std::string> format_by_extension{{".prof", "pstats"},
                                                               {".pstats", "pstats"},
                                                               {".folded", "folded"},
                                                               {".txt", "folded"},
                                                               {".json", "speedscope"}};
  const auto implied = format_by_extension.find(Path(arguments.out).extension());
  if (arguments.format.empty() && implied == format_by_extension.end()) {
    throw InputError(
        "give --to pstats, folded or speedscope, or name the output .prof, .folded or .json");
  }
  const std::string& format = arguments.format.empty() ? implied->second : arguments.format;
  const std::vector<Profile> profiles = arguments.read();
  if (profiles.size() > 1)
    throw InputError(fmt::format("there are {} profiles: choose one with --pick N, or --merge them",
                                 profiles.size()));
  require_content(profiles[0], format);
  write_output(arguments.out, convert_profile(profiles[0], format), arguments.files,
               arguments.json);
  return 0;
}

}  // namespace muzero::cli
