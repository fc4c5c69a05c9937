#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/profile_commands.h"
#include "core/table.h"
#include "core/text.h"
#include "profile/compare.h"
#include "profile/explain.h"
#include "profile/names.h"

namespace muzero::cli {
namespace {

using namespace profile;

Json speedup(double before, double after) {
  return before > 0 && after > 0 ? Json(before / after) : Json();
}

std::string speedup_text(const Json& ratio) {
  return ratio.is_null() ? "" : fmt::format("{:.2f}x", ratio.get<double>());
}

/// The note that follows a function's name in the table, if it needs one.
const char* match_note(const RowMatch& match) {
  if (match.ambiguous) return " (ambiguous)";
  if (!match.before || !match.after) return "";
  if (match.before->calls == 0 && match.after->calls > 0) return " (new)";
  if (match.before->calls > 0 && match.after->calls == 0) return " (gone)";
  return "";
}

/// Compares the profiles function by function. Returns JSON, and sets `text` to the same as a
/// table.
Json compare_rows(const Profile& before, const Profile& after, const ProfileArguments& arguments,
                  std::string& text) {
  std::vector<RowMatch> matches = match_rows(before, after);
  std::erase_if(matches, [&](const RowMatch& match) {
    return !contains_pattern(match.name, arguments.filter);
  });
  const size_t match_count = matches.size();
  matches.resize(arguments.shown(match_count));
  Json rows = Json::array();
  Table table{{"self before", "after", "speed-up", "total before", "after", "speed-up", "name"}};
  for (const RowMatch& match : matches) {
    const auto& [name, first, second, ambiguous] = match;
    std::vector<std::string>& cells = table.emplace_back();
    Json row{{"name", name},
             {"before", first ? row_json(*first) : Json()},
             {"after", second ? row_json(*second) : Json()},
             {"ambiguous", ambiguous}};
    for (const auto& [key, time] :
         {std::pair("self_speedup", &Row::self_seconds), {"total_speedup", &Row::total_seconds}}) {
      row[key] = first && second ? speedup(*first.*time, *second.*time) : Json();
      cells.insert(cells.end(),
                   {first ? fmt::format("{:.6f}", *first.*time) : "?",
                    second ? fmt::format("{:.6f}", *second.*time) : "?", speedup_text(row[key])});
    }
    cells.push_back(name + match_note(match));
    rows.push_back(row);
  }
  text = format_table(table);
  if (match_count > matches.size())
    text += fmt::format("{} more rows; --limit 0 shows all.\n", match_count - matches.size());
  if (before.partial || after.partial)
    text += "A ? is a function that a partial table leaves out: its time is unknown.\n";
  return {{"rows", rows}};
}

/// Compares two traces slice by slice. Returns JSON, and sets `text` to the same as a table.
Json compare_slices(const Profile& before, const Profile& after, const ProfileArguments& arguments,
                    std::string& text) {
  if (!before.timeline || !after.timeline)
    throw InputError("--align needs two traces, since only a trace has an order");
  std::vector<NameMapping> mappings;
  for (const std::string& mapping : arguments.mappings) {
    const size_t equals = mapping.find('=');
    if (equals == std::string::npos)
      throw InputError(fmt::format("--map takes NAME=NAME, and got '{}'", mapping));
    mappings.emplace_back(mapping.substr(0, equals), mapping.substr(equals + 1));
  }
  Alignment alignment = align(*before.timeline, *after.timeline, mappings);
  std::erase_if(alignment.pairs, [&](const auto& pair) {
    return !contains_pattern(pair.before.name, arguments.filter) &&
           !contains_pattern(pair.after.name, arguments.filter);
  });
  Json result{{"pairs", Json::array()}};
  Table table{{"", "before", "after", "speed-up", "names"}};
  for (const auto& [first, second] :
       std::span(alignment.pairs).first(arguments.shown(alignment.pairs.size()))) {
    const Json ratio = speedup(first.seconds, second.seconds);
    result["pairs"].push_back({{"before", {{"name", first.name}, {"seconds", first.seconds}}},
                               {"after", {{"name", second.name}, {"seconds", second.seconds}}},
                               {"speedup", ratio}});
    table.push_back({fmt::to_string(table.size()), fmt::format("{:.6f}", first.seconds),
                     fmt::format("{:.6f}", second.seconds), speedup_text(ratio),
                     first.name == second.name ? first.name : first.name + " = " + second.name});
  }
  text = format_table(table);
  if (alignment.pairs.size() >= table.size())
    text += fmt::format("{} more pairs; --limit 0 shows all.\n",
                        alignment.pairs.size() + 1 - table.size());
  const auto report_unpaired = [&](const char* side, const Profile& profile,
                                   const std::vector<Row>& rows) {
    Json& listed = result["left_over"][side] = Json::array();
    Table rest{{"slices", "seconds", "name"}};
    for (const Row& row : rows) {
      listed.push_back({{"name", row.name}, {"calls", row.calls}, {"seconds", row.total_seconds}});
      rest.push_back(
          {fmt::to_string(row.calls), fmt::format("{:.6f}", row.total_seconds), row.name});
    }
    if (!listed.empty())
      text += fmt::format("\nLeft over in {}:\n{}", printable(profile.title), format_table(rest));
  };
  report_unpaired("before", before, alignment.unpaired_before);
  report_unpaired("after", after, alignment.unpaired_after);
  return result;
}

std::vector<Profile> read_two_profiles(const ProfileArguments& arguments) {
  std::vector<Profile> profiles;
  if (arguments.merge && !arguments.picks.empty())
    throw InputError(
        "diff compares two picked profiles, or two merged files: drop --pick or --merge");
  if (arguments.merge && arguments.files.size() == 2) {
    for (const std::string& file : arguments.files)
      profiles.push_back(std::move(ProfileArguments{.files = {file}, .merge = true}.read()[0]));
  } else {
    profiles = arguments.read();
  }
  if (profiles.size() == 2) return profiles;
  std::vector<std::string> titles;
  titles.reserve(profiles.size());
  for (const Profile& profile : profiles)
    titles.push_back(fmt::format("{}: {}", titles.size() + 1, printable(profile.title)));
  throw InputError(fmt::format("diff needs two profiles, and found {} ({}). Choose with --pick A,B",
                               profiles.size(), join(titles, "; ")));
}

}  // namespace

int profile_diff(const ProfileArguments& arguments) {
  const std::vector<Profile> profiles = read_two_profiles(arguments);
  const Profile& before = profiles[0];
  const Profile& after = profiles[1];
  const bool failed =
      arguments.fail_above &&
      after.total_seconds > before.total_seconds * (1 + *arguments.fail_above / 100);
  Json object{{"before", {{"title", before.title}, {"total_seconds", before.total_seconds}}},
              {"after", {{"title", after.title}, {"total_seconds", after.total_seconds}}},
              {"speedup", speedup(before.total_seconds, after.total_seconds)},
              {"failed", failed}};
  std::string text;
  if (arguments.align || !arguments.mappings.empty()) {
    object.update(compare_slices(before, after, arguments, text));
  } else {
    object.update(compare_rows(before, after, arguments, text));
  }
  if (arguments.json) {
    print_json(object);
  } else {
    std::cout << "Before: " << duration_text(before.total_seconds) << " in "
              << printable(before.title) << "\nAfter:  " << duration_text(after.total_seconds)
              << " in " << printable(after.title)
              << "\nSpeed-up in all: " << speedup_text(object["speedup"]) << "\n\n"
              << text;
  }
  if (failed)
    std::cerr << "muzero: the second run is more than " << *arguments.fail_above << "% slower\n";
  return failed ? 1 : 0;
}

}  // namespace muzero::cli
