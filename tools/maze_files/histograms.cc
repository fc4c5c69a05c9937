#include <simdjson.h>

#include <map>

#include "core/text.h"
#include "maze_files/filters.h"

namespace muzero::maze {
namespace {

using Element = simdjson::dom::element;

/// Counts the values of one metadata key. A list counts as its items, unless it is a cell.
struct Histogram {
  std::map<std::string, int64_t> values;
  // Cells are counted by packed row and column and not as text, since there can be millions.
  std::unordered_map<uint64_t, int64_t> cells;

  void add(Element value, int64_t times) {
    Element data;
    simdjson::dom::array list;
    int64_t row = 0;
    int64_t column = 0;
    const auto succeeded = [](simdjson::error_code error) { return error == simdjson::SUCCESS; };
    if (succeeded(value["data"].get(data)) && data.is_array()) value = data;
    if (value.is_string()) {
      values[std::string(value.get_string().value())] += times;
    } else if (value.is_bool()) {
      values[value.get_bool().value() ? "True" : "False"] += times;
    } else if (!succeeded(value.get(list))) {
      values[simdjson::minify(value)] += times;
    } else if (list.size() == 2 && succeeded(list.at(0).get(row)) &&
               succeeded(list.at(1).get(column))) {
      cells[static_cast<uint64_t>(row) << 32 | static_cast<uint32_t>(column)] += times;
    } else {
      for (const Element item : list) add(item, times);
    }
  }

  std::string json() const {
    std::map<std::string, int64_t> all = values;
    for (const auto& [cell, times] : cells) {
      const auto row = static_cast<int32_t>(cell >> 32);
      const auto column = static_cast<int32_t>(cell);
      all[fmt::format("({}, {})", row, column)] += times;
    }
    std::vector<std::string> members;
    members.reserve(all.size());
    for (const auto& [value, times] : all)
      members.push_back(fmt::format("{}:{}", json_string(value), times));
    return "{" + join(members, ",") + "}";
  }
};

}  // namespace

std::string metadata_histograms(const Dataset& dataset) {
  std::vector<int64_t> uses(dataset.metadata.size());
  for (const uint32_t index : dataset.metadata_indices) {
    if (index != MetadataTable::kNone) ++uses[index];
  }
  std::map<std::string, Histogram> histograms;
  simdjson::dom::parser parser;
  for (uint32_t index = 0; index < uses.size(); ++index) {
    if (uses[index] == 0) continue;
    const simdjson::dom::object meta = parser.parse(dataset.metadata[index]);
    for (const auto [key, value] : meta) histograms[std::string(key)].add(value, uses[index]);
  }
  std::vector<std::string> members;
  members.reserve(histograms.size());
  for (const auto& [key, histogram] : histograms)
    members.push_back(fmt::format("{}:{}", json_string(key), histogram.json()));
  return "{" + join(members, ",") + "}";
}

}  // namespace muzero::maze
