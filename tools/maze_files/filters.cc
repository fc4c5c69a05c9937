#include "maze_files/filters.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "core/bytes.h"
#include "core/text.h"
#include "maze/config.h"

namespace muzero::maze {
namespace {

using Json = nlohmann::ordered_json;
using MazePredicate = std::function<bool(size_t maze)>;

/// Each filter's parameters in order, with their defaults. Null marks a required parameter.
const Json& filter_signatures() {
  static const Json all = Json::parse(R"({
    "path_length": {"min_length": null}, "start_end_distance": {"min_distance": null},
    "cut_percentile_shortest": {"percentile": 10.0}, "truncate_count": {"max_count": null},
    "remove_duplicates_fast": {},
    "remove_duplicates": {"minimum_difference_connection_list": 1, "minimum_difference_solution": 1},
    "strip_generation_meta": {}, "collect_generation_meta": {}})");
  return all;
}

std::vector<std::string> keys_of(const Json& object) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : object.items()) keys.push_back(key);
  return keys;
}

/// Matches the given arguments to the filter's parameters, fills in defaults and checks the values.
Json bind_arguments(const std::string& name, const Json& given) {
  if (!filter_signatures().contains(name))
    throw InputError(fmt::format("there is no filter '{}'; {}", name,
                                 suggestion(name, keys_of(filter_signatures()))));
  Json bound = filter_signatures()[name];
  const std::vector<std::string> keys = keys_of(bound);
  const std::string usage =
      fmt::format("{} takes {}", name, keys.empty() ? "no arguments" : join(keys, " and "));
  size_t position = 0;
  for (const auto& [key, value] : given.items()) {
    if (given.is_array() ? position == keys.size() : !bound.contains(key)) throw InputError(usage);
    bound[given.is_array() ? keys[position++] : key] = value;
  }
  for (const auto& [key, value] : bound.items()) {
    if (value.is_null() && name == "remove_duplicates") continue;
    if (key == "percentile") {
      if (!value.is_number() || value > 100 || value < 0)
        throw InputError(fmt::format("{}: a number from 0 to 100", usage));
    } else if (!value.is_number_integer() || value < 0) {
      throw InputError(fmt::format("{}: a whole number, 0 or more", usage));
    }
  }
  return bound;
}

/// A percentile of the solutions' lengths, interpolated linearly and then rounded down.
size_t percentile_length(const Dataset& dataset, double percentile) {
  std::vector<double> lengths(dataset.size());
  if (lengths.empty()) return 0;
  for (size_t i = 0; i < lengths.size(); ++i)
    lengths[i] = static_cast<double>(dataset.solution(i).size());
  std::ranges::sort(lengths);
  const double position = percentile / 100 * static_cast<double>(lengths.size() - 1);
  const double low = lengths[static_cast<size_t>(position)];
  return static_cast<size_t>(low + (lengths[static_cast<size_t>(std::ceil(position))] - low) *
                                       (position - std::floor(position)));
}

/// Marks each row that differs from a later row of the same length in at most `max_differences`
/// entries. If rows are split into `max_differences` + 1 interleaved parts, two such rows agree on
/// a whole part, so only rows that agree on one are compared.
template <class T>
void mark_near_duplicates(const std::vector<std::span<const T>>& rows, size_t max_differences,
                          std::vector<bool>& is_duplicate) {
  size_t longest = 0;
  for (const std::span<const T> row : rows) longest = std::max(longest, row.size());
  const size_t parts = std::min(max_differences, longest) + 1;
  for (size_t part = 0; part < parts; ++part) {
    std::unordered_map<std::string, std::vector<size_t>> later_rows_by_part;
    for (size_t i = rows.size(); i-- > 0;) {
      std::vector<T> entries;
      for (size_t at = part; at < rows[i].size(); at += parts) entries.push_back(rows[i][at]);
      std::vector<size_t>& candidates =
          later_rows_by_part[fmt::format("{}:{}", rows[i].size(), bytes_of(entries))];
      is_duplicate[i] =
          is_duplicate[i] || std::any_of(candidates.rbegin(), candidates.rend(), [&](size_t other) {
            size_t differences = 0;
            for (size_t at = 0; at < rows[i].size(); ++at)
              differences += rows[i][at] != rows[other][at] ? 1 : 0;
            return differences <= max_differences;
          });
      candidates.push_back(i);
    }
  }
}

MazePredicate without_near_duplicates(const Dataset& dataset, const Json& wall_differences,
                                      const Json& solution_differences) {
  std::vector<std::span<const uint8_t>> walls;
  std::vector<std::span<const int16_t>> solutions;
  for (size_t i = 0; i < dataset.size(); ++i) {
    walls.emplace_back(dataset.walls(i).passages, dataset.walls(i).size());
    solutions.emplace_back(&dataset.solution(i)[0].row, 2 * dataset.solution(i).size());
  }
  std::vector<bool> is_duplicate(dataset.size());
  if (!wall_differences.is_null()) mark_near_duplicates(walls, wall_differences, is_duplicate);
  if (!solution_differences.is_null())
    mark_near_duplicates(solutions, solution_differences, is_duplicate);
  return [is_duplicate](size_t i) { return !is_duplicate[i]; };
}

/// The predicate that says which mazes a filter keeps.
MazePredicate predicate_for(const Dataset& dataset, const std::string& name,
                            const Json& arguments) {
  if (name == "remove_duplicates")
    return without_near_duplicates(dataset, arguments.front(), arguments.back());
  if (name == "remove_duplicates_fast") {
    return [&, seen = std::set<std::pair<std::string_view, std::string_view>>()](size_t i) mutable {
      return seen
          .emplace(bytes_of(std::span(dataset.walls(i).passages, dataset.walls(i).size())),
                   bytes_of(dataset.solution(i)))
          .second;
    };
  }
  if (arguments.empty()) return [](size_t) { return true; };
  const size_t limit = name == "cut_percentile_shortest"
                           ? percentile_length(dataset, arguments.front()) + 1
                           : arguments.front().get<size_t>();
  if (name == "truncate_count") return [limit](size_t i) { return i < limit; };
  if (name == "start_end_distance") {
    return [&, limit](size_t i) {
      const Cell start = dataset.solution(i).front();
      const Cell end = dataset.solution(i).back();
      const int distance = std::abs(start.row - end.row) + std::abs(start.column - end.column);
      return std::cmp_greater_equal(distance, limit);
    };
  }
  return [&, limit](size_t i) { return dataset.solution(i).size() >= limit; };
}

}  // namespace

Dataset filtered(const Dataset& dataset, const std::string& name, const std::string& arguments) {
  const Json bound = bind_arguments(name, Json::parse(arguments));
  const MazePredicate keep = predicate_for(dataset, name, bound);
  const bool drops_metadata = name.ends_with("generation_meta");
  Dataset result{.grid = dataset.grid,
                 .metadata = drops_metadata ? MetadataTable() : dataset.metadata,
                 .collected_metadata = dataset.collected_metadata,
                 .metadata_from_file = dataset.metadata_from_file,
                 .read_warnings = dataset.read_warnings};
  for (size_t i = 0; i < dataset.size(); ++i) {
    if (keep(i))
      result.add(dataset.walls(i), dataset.solution(i),
                 drops_metadata ? MetadataTable::kNone : dataset.metadata_indices[i]);
  }
  if (name == "collect_generation_meta" && dataset.metadata.size() > 0)
    result.collected_metadata = metadata_histograms(dataset);
  result.config = completed_config(with_filter(dataset.config, name, bound.dump()), result.size());
  return result;
}

}  // namespace muzero::maze
