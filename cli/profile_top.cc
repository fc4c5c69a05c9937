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
  const Location place = Location::of(name);
  if (group == "file") return place.built_in() ? "(built in)" : place.file;
  return group == "package" ? place.package() : place.category();
}

std::vector<Row> grouped(const Profile& profile, const std::string& group) {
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
    // Members call each other, so their totals do not add up. This is the least that it can be.
    const double total =
        std::max({sum.total_seconds, row.total_seconds, sum.self_seconds + row.self_seconds});
    (sum += row).total_seconds = total;
  }
  std::vector<Row> rows;
  rows.reserve(groups.size());
  for (const auto& [name, row] : groups) rows.push_back(row);
  return rows;
}

/// A row for each caller or callee, with the calls and times of those calls alone.
std::vector<Row> neighbours(const Profile& profile, const std::string& pattern, bool callers) {
  if (profile.edges.empty() && !profile.timeline) {
    throw InputError(profile.title +
                     " does not say who called whom: use a binary dump, or paste print_callers() "
                     "below the table");
  }
  const bool exact = std::ranges::count(profile.rows, pattern, &Row::name) > 0;
  const auto meant = [&](const std::string& name) {
    return exact ? name == pattern : mentions(name, pattern);
  };
  if (std::ranges::none_of(profile.rows, meant, &Row::name))
    throw InputError(fmt::format("{} has no function like '{}'", profile.title, pattern));
  Profile found;
  for (const Edge& edge : profile.edges) {
    if (meant(callers ? edge.callee.name : edge.caller))
      found.rows.emplace_back(edge.callee).name = callers ? edge.caller : edge.callee.name;
  }
  return merge({found, {}}).rows;
}

double per(double seconds, int64_t calls) {
  return calls > 0 ? seconds / static_cast<double>(calls) : 0;
}

std::vector<Row> chosen_rows(const Profile& profile, const ProfileArguments& a) {
  std::vector<Row> rows = !a.group.empty()     ? grouped(profile, a.group)
                          : !a.callers.empty() ? neighbours(profile, a.callers, true)
                          : !a.callees.empty() ? neighbours(profile, a.callees, false)
                                               : profile.rows;
  std::erase_if(rows, [&](const Row& row) { return !mentions(row.name, a.filter); });
  if (a.sort == "name") {
    std::ranges::stable_sort(rows, {}, &Row::name);
    return rows;
  }
  const bool by_calls = a.sort.ends_with("calls");
  const bool by_total = a.sort == "total" || a.sort.starts_with("cum");
  const bool per_call = a.sort == "percall";
  std::ranges::stable_sort(rows, std::greater(), [&](const Row& row) {
    return by_calls   ? static_cast<double>(row.calls)
           : by_total ? row.total_seconds
           : per_call ? per(row.self_seconds, row.calls)
                      : row.self_seconds;
  });
  return rows;
}

double share(double seconds, const Profile& profile) {
  return profile.total_seconds > 0 ? seconds / profile.total_seconds : 0;
}

Json profile_json(const Profile& profile, std::span<const Row> rows) {
  Json object{{"title", profile.title}, {"total_seconds", profile.total_seconds}};
  if (profile.timeline) {
    object["slices"] = profile.timeline->slices();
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

void print_rows(const Profile& profile, std::span<const Row> rows, size_t all) {
  const int decimals = profile.resolution >= 1e-3 ? 3 : 6;
  Table table{{profile.sampled ? "samples" : "ncalls", "tottime", "share", "percall", "cumtime",
               "share", "percall", "name"}};
  for (const Row& row : rows) {
    table.push_back({row.calls == row.primitive_calls
                         ? fmt::to_string(row.calls)
                         : fmt::format("{}/{}", row.calls, row.primitive_calls),
                     fmt::format("{:.{}f}", row.self_seconds, decimals),
                     fmt::format("{:.1f}%", 100 * share(row.self_seconds, profile)),
                     fmt::format("{:.6f}", per(row.self_seconds, row.calls)),
                     fmt::format("{:.{}f}", row.total_seconds, decimals),
                     fmt::format("{:.1f}%", 100 * share(row.total_seconds, profile)),
                     fmt::format("{:.6f}", per(row.total_seconds, row.primitive_calls)), row.name});
  }
  std::cout << printable(profile.title) << ": " << summary_text(profile) << "\n\n"
            << aligned(table);
  if (all > rows.size()) std::cout << all - rows.size() << " more rows; --limit 0 shows all.\n";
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
        csv += fmt::format("{},{},{},{},{},{},{:g},{:g}\n", number, csv_text(row.name), row.calls,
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
