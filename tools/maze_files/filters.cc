#include "maze_files/filters.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/bytes.h"
#include "core/text.h"
#include "maze/config.h"

namespace muzero::maze {
namespace {

using Json = nlohmann::ordered_json;
using Keep = std::function<bool(size_t maze)>;

/// Each filter's parameters in order, with their defaults. A null must be given.
const Json& signatures() {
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

Json bound_arguments(const std::string& name, const Json& given) {
  if (!signatures().contains(name))
    throw InputError(
        fmt::format("there is no filter '{}'; {}", name, suggestion(name, keys_of(signatures()))));
  Json bound = signatures()[name];
  const std::vector<std::string> keys = keys_of(bound);
  const std::string usage =
      fmt::format("{} takes {}", name, keys.empty() ? "no arguments" : join(keys, " and "));
  size_t place = 0;
  for (const auto& [key, value] : given.items()) {
    if (given.is_array() ? place == keys.size() : !bound.contains(key)) throw InputError(usage);
    bound[given.is_array() ? keys[place++] : key] = value;
  }
  for (const auto& [key, value] : bound.items()) {
    if (value.is_null() && name == "remove_duplicates") continue;
    const bool fits =
        key == "percentile" ? value.is_number() && value <= 100 : value.is_number_integer();
    if (!fits || value < 0)
      throw InputError(fmt::format(
          "{}: {}", usage,
          key == "percentile" ? "a number from 0 to 100" : "a whole number, 0 or more"));
  }
  return bound;
}

size_t percentile_length(const Dataset& dataset, double percentile) {
  std::vector<double> lengths(dataset.size());
  if (lengths.empty()) return 0;
  for (size_t i = 0; i < lengths.size(); ++i)
    lengths[i] = static_cast<double>(dataset.solution(i).size());
  std::ranges::sort(lengths);
  const double place = percentile / 100 * static_cast<double>(lengths.size() - 1);
  const double low = lengths[static_cast<size_t>(place)];
  return static_cast<size_t>(low + (lengths[static_cast<size_t>(std::ceil(place))] - low) *
                                       (place - std::floor(place)));
}

/// Marks each row that a later one of its length differs from in at most `most` entries. Of
/// `most` + 1 interleaved parts such rows share one, so only rows that do are compared.
template <class T>
void mark_near_copies(const std::vector<std::span<const T>>& rows, size_t most,
                      std::vector<bool>& marks) {
  size_t longest = 0;
  for (const std::span<const T> row : rows) longest = std::max(longest, row.size());
  const size_t parts = std::min(most, longest) + 1;
  for (size_t part = 0; part < parts; ++part) {
    std::unordered_map<std::string, std::vector<size_t>> later;
    for (size_t i = rows.size(); i-- > 0;) {
      std::vector<T> share;
      for (size_t at = part; at < rows[i].size(); at += parts) share.push_back(rows[i][at]);
      std::vector<size_t>& alike = later[fmt::format("{}:{}", rows[i].size(), bytes_of(share))];
      marks[i] = marks[i] || std::any_of(alike.rbegin(), alike.rend(), [&](size_t other) {
                   size_t differences = 0;
                   for (size_t at = 0; at < rows[i].size(); ++at)
                     differences += rows[i][at] != rows[other][at] ? 1 : 0;
                   return differences <= most;
                 });
      alike.push_back(i);
    }
  }
}

Keep without_near_copies(const Dataset& dataset, const Json& walls_apart,
                         const Json& solutions_apart) {
  std::vector<std::span<const uint8_t>> walls;
  std::vector<std::span<const int16_t>> solutions;
  for (size_t i = 0; i < dataset.size(); ++i) {
    walls.emplace_back(dataset.walls(i).passages, dataset.walls(i).size());
    solutions.emplace_back(&dataset.solution(i)[0].row, 2 * dataset.solution(i).size());
  }
  std::vector<bool> marks(dataset.size());
  if (!walls_apart.is_null()) mark_near_copies(walls, walls_apart, marks);
  if (!solutions_apart.is_null()) mark_near_copies(solutions, solutions_apart, marks);
  return [marks](size_t i) { return !marks[i]; };
}

Keep test_for(const Dataset& dataset, const std::string& name, const Json& arguments) {
  if (name == "remove_duplicates")
    return without_near_copies(dataset, arguments.front(), arguments.back());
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
  if (name != "start_end_distance")
    return [&, limit](size_t i) { return dataset.solution(i).size() >= limit; };
  return [&, limit](size_t i) {
    const std::span<const Cell> path = dataset.solution(i);
    return std::cmp_greater_equal(std::abs(path.front().row - path.back().row) +
                                      std::abs(path.front().column - path.back().column),
                                  limit);
  };
}

}  // namespace

Dataset filtered(const Dataset& dataset, const std::string& name, const std::string& arguments) {
  const Json bound = bound_arguments(name, Json::parse(arguments));
  const Keep keep = test_for(dataset, name, bound);
  const bool drops_meta = name.ends_with("generation_meta");
  Dataset result{.grid = dataset.grid,
                 .meta = drops_meta ? MetaTexts() : dataset.meta,
                 .collected = dataset.collected,
                 .stored_meta = dataset.stored_meta,
                 .losses = dataset.losses};
  for (size_t i = 0; i < dataset.size(); ++i) {
    if (keep(i))
      result.add(dataset.walls(i), dataset.solution(i),
                 drops_meta ? MetaTexts::kNone : dataset.meta_numbers[i]);
  }
  if (name == "collect_generation_meta" && dataset.meta.size() > 0)
    result.collected = histograms_of_meta(dataset);
  result.config = completed_config(with_filter(dataset.config, name, bound.dump()), result.size());
  return result;
}

}  // namespace muzero::maze
