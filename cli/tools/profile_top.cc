#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/profile_commands.h"
#include "core/table.h"
#include "core/text.h"
#include "profile/export.h"
#include "profile/names.h"
#include "profile/slices.h"

namespace muzero::cli {
namespace {

using namespace profile;

std::string group_of(const std::string& name, const std::string& group) {
  const Location location = Location::of(name);
  if (group == "file") return location.built_in() ? "(built in)" : location.file;
  return group == "package" ? location.package() : location.category();
}

std::vector<Row> grouped_rows(const Profile& profile, const std::string& group) {
  if (profile.timeline) {
    return rows_by(*profile.timeline, [&](const Track& track, const Label& label) {
      if (group == "category") return label.category.empty() ? "(none)" : label.category;
      return group == "thread" ? track.name : group_of(label.name, group);
    });
  }
  if (group == "thread")
    throw InputError(profile.title + " does not record threads: --group thread needs a trace");
  std::map<std::string, Row> groups;
  for (const Row& row : profile.rows) {
    const std::string name = group_of(row.name, group);
    Row& sum = groups.try_emplace(name, name).first->second;
    // A group's functions call each other, so their totals cannot be added. This is a lower bound.
    const double total =
        std::max({sum.total_seconds, row.total_seconds, sum.self_seconds + row.self_seconds});
    sum += row;
    sum.total_seconds = total;
  }
  std::vector<Row> rows;
  rows.reserve(groups.size());
  for (const auto& [name, row] : groups) rows.push_back(row);
  return rows;
}

/// A row for each caller or callee, with the calls and times of those calls alone.
std::vector<Row> caller_or_callee_rows(const Profile& profile, const std::string& pattern,
                                       bool callers) {
  if (profile.edges.empty() && !profile.timeline) {
    throw InputError(profile.title +
                     " does not say who called whom: use a binary dump, or paste print_callers() "
                     "below the table");
  }
  const bool exact = std::ranges::count(profile.rows, pattern, &Row::name) > 0;
  const auto is_requested = [&](const std::string& name) {
    return exact ? name == pattern : contains_pattern(name, pattern);
  };
  if (std::ranges::none_of(profile.rows, is_requested, &Row::name))
    throw InputError(fmt::format("{} has no function like '{}'", profile.title, pattern));
  Profile found;
  for (const Edge& edge : profile.edges) {
    if (!is_requested(callers ? edge.callee.name : edge.caller)) continue;
    Row& row = found.rows.emplace_back(edge.callee);
    if (callers) row.name = edge.caller;
  }
  return merge({found, {}}).rows;
}

double seconds_per_call(double seconds, int64_t calls) {
  return calls > 0 ? seconds / static_cast<double>(calls) : 0;
}

std::vector<Row> unsorted_rows(const Profile& profile, const ProfileArguments& arguments) {
  if (!arguments.group.empty()) return grouped_rows(profile, arguments.group);
  if (!arguments.callers.empty()) return caller_or_callee_rows(profile, arguments.callers, true);
  if (!arguments.callees.empty()) return caller_or_callee_rows(profile, arguments.callees, false);
  return profile.rows;
}

/// The rows that the options ask for, filtered and sorted.
std::vector<Row> chosen_rows(const Profile& profile, const ProfileArguments& arguments) {
  std::vector<Row> rows = unsorted_rows(profile, arguments);
  std::erase_if(rows,
                [&](const Row& row) { return !contains_pattern(row.name, arguments.filter); });
  if (arguments.sort == "name") {
    std::ranges::stable_sort(rows, {}, &Row::name);
    return rows;
  }
  const bool by_calls = arguments.sort.ends_with("calls");
  const bool by_total = arguments.sort == "total" || arguments.sort.starts_with("cum");
  const bool per_call = arguments.sort == "percall";
  std::ranges::stable_sort(rows, std::greater(), [&](const Row& row) {
    if (by_calls) return static_cast<double>(row.calls);
    if (by_total) return row.total_seconds;
    return per_call ? seconds_per_call(row.self_seconds, row.calls) : row.self_seconds;
  });
  return rows;
}

double share(double seconds, const Profile& profile) {
  return profile.total_seconds > 0 ? seconds / profile.total_seconds : 0;
}

Json profile_json(const Profile& profile, std::span<const Row> rows) {
  Json object{{"title", profile.title}, {"total_seconds", profile.total_seconds}};
  if (profile.timeline) {
    object["slices"] = profile.timeline->slice_count();
  } else {
    object.update({{"total_calls", profile.total_calls},
                   {"primitive_calls", profile.primitive_calls},
                   {"partial", profile.partial},
                   {"covered_seconds", profile.self_seconds()},
                   {"sampled", profile.sampled}});
  }
  if (profile.rows_before_reduction)
    object["rows_before_reduction"] = *profile.rows_before_reduction;
  object["rows"] = Json::array();
  for (const Row& row : rows) object["rows"].push_back(row_json(row));
  return object;
}

void print_rows(const Profile& profile, std::span<const Row> rows, size_t row_count) {
  const int decimals = profile.resolution >= 1e-3 ? 3 : 6;
  Table table{{profile.sampled ? "samples" : "ncalls", "tottime", "share", "percall", "cumtime",
               "share", "percall", "name"}};
  for (const Row& row : rows) {
    table.push_back(
        {row.calls == row.primitive_calls ? fmt::to_string(row.calls)
                                          : fmt::format("{}/{}", row.calls, row.primitive_calls),
         fmt::format("{:.{}f}", row.self_seconds, decimals),
         fmt::format("{:.1f}%", 100 * share(row.self_seconds, profile)),
         fmt::format("{:.6f}", seconds_per_call(row.self_seconds, row.calls)),
         fmt::format("{:.{}f}", row.total_seconds, decimals),
         fmt::format("{:.1f}%", 100 * share(row.total_seconds, profile)),
         fmt::format("{:.6f}", seconds_per_call(row.total_seconds, row.primitive_calls)),
         row.name});
  }
  std::cout << printable(profile.title) << ": " << summary_text(profile) << "\n\n"
            << format_table(table);
  if (row_count > rows.size())
    std::cout << row_count - rows.size() << " more rows; --limit 0 shows all.\n";
}

}  // namespace

int profile_top(const ProfileArguments& arguments) {
  Json all = Json::array();
  std::string csv =
      "profile,name,calls,primitive_calls,self_seconds,total_seconds,self_share,total_share\n";
  int number = 0;
  for (const Profile& profile : arguments.read()) {
    const std::vector<Row> chosen = chosen_rows(profile, arguments);
    const std::span<const Row> rows(chosen.data(), arguments.shown(chosen.size()));
    ++number;
    if (arguments.json) {
      all.push_back(profile_json(profile, rows));
    } else if (arguments.csv) {
      for (const Row& row : rows) {
        csv += fmt::format("{},{},{},{},{},{},{:g},{:g}\n", number, csv_field(row.name), row.calls,
                           row.primitive_calls, exact(row.self_seconds), exact(row.total_seconds),
                           share(row.self_seconds, profile), share(row.total_seconds, profile));
      }
    } else {
      std::cout << (number > 1 ? "\n" : "");
      print_rows(profile, rows, chosen.size());
    }
  }
  if (arguments.json) print_json({{"profiles", all}});
  if (arguments.csv) std::cout << csv;
  return 0;
}

}  // namespace muzero::cli
