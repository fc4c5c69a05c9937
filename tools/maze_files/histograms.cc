#include <simdjson.h>

#include <map>

#include "core/text.h"
#include "maze_files/filters.h"

namespace muzero::maze {
namespace {

using Element = simdjson::dom::element;

struct Histogram {
  std::map<std::string, int64_t> values;
  std::unordered_map<uint64_t, int64_t> cells;  // apart, since there are millions

  void add(Element value, int64_t times) {
    Element data;
    simdjson::dom::array list;
    int64_t row = 0;
    int64_t column = 0;
    const auto has = [](simdjson::error_code error) { return error == simdjson::SUCCESS; };
    if (has(value["data"].get(data)) && data.is_array()) value = data;
    if (value.is_string() || value.is_bool()) {
      values[value.is_string()          ? std::string(value.get_string().value())
             : value.get_bool().value() ? "True"
                                        : "False"] += times;
    } else if (!has(value.get(list))) {
      values[simdjson::minify(value)] += times;
    } else if (list.size() == 2 && has(list.at(0).get(row)) && has(list.at(1).get(column))) {
      cells[static_cast<uint64_t>(row) << 32 | static_cast<uint32_t>(column)] += times;
    } else {
      for (const Element item : list) add(item, times);
    }
  }

  std::string json() const {
    std::map<std::string, int64_t> all = values;
    for (const auto& [cell, times] : cells)
      all[fmt::format("({}, {})", static_cast<int32_t>(cell >> 32), static_cast<int32_t>(cell))] +=
          times;
    std::vector<std::string> members;
    members.reserve(all.size());
    for (const auto& [value, times] : all)
      members.push_back(fmt::format("{}:{}", json_string(value), times));
    return "{" + join(members, ",") + "}";
  }
};

}  // namespace

std::string histograms_of_meta(const Dataset& dataset) {
  std::vector<int64_t> uses(dataset.meta.size());
  for (const uint32_t number : dataset.meta_numbers) {
    if (number != MetaTexts::kNone) ++uses[number];
  }
  std::map<std::string, Histogram> histograms;
  simdjson::dom::parser parser;
  for (uint32_t number = 0; number < uses.size(); ++number) {
    if (uses[number] == 0) continue;
    const simdjson::dom::object meta = parser.parse(dataset.meta[number]);
    for (const auto [key, value] : meta) histograms[std::string(key)].add(value, uses[number]);
  }
  std::vector<std::string> members;
  members.reserve(histograms.size());
  for (const auto& [key, histogram] : histograms)
    members.push_back(json_string(key) + ":" + histogram.json());
  return "{" + join(members, ",") + "}";
}

}  // namespace muzero::maze
