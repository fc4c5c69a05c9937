#include "maze/config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero::maze {
namespace {

using Json = nlohmann::ordered_json;

[[noreturn]] void throw_bad_value(const std::string& key, const std::string& wanted,
                                  const Json& value) {
  throw InputError(
      fmt::format("{} must be {}, and is {}", key, wanted, value.dump().substr(0, 100)));
}

int64_t parse_count(const Json& value, const std::string& key, int64_t max) {
  if (!value.is_number_integer() || value < 0 || value > max)
    throw_bad_value(key, fmt::format("a whole number from 0 to {}", max), value);
  return value;
}

double parse_fraction(const Json& value, const std::string& key) {
  if (!value.is_number() || value < 0 || value > 1)
    throw_bad_value(key, "a share from 0 to 1", value);
  return value;
}

/// An integer is a count, and a float is a fraction of `whole`.
int parse_count_or_fraction(const Json& value, const std::string& key, int whole) {
  if (value.is_number_float()) return static_cast<int>(parse_fraction(value, key) * whole);
  return static_cast<int>(parse_count(value, key, INT32_MAX));
}

bool parse_flag(const Json& value, const std::string& key) {
  if (!value.is_boolean()) throw_bad_value(key, "true or false", value);
  return value;
}

Cell parse_cell(const Json& value, const std::string& key, int grid) {
  if (!value.is_array() || value.size() != 2) throw_bad_value(key, "a row and a column", value);
  return {static_cast<int16_t>(parse_count(value[0], key + "'s row", grid - 1)),
          static_cast<int16_t>(parse_count(value[1], key + "'s column", grid - 1))};
}

std::vector<std::string> parameters_of(Generator generator) {
  switch (generator) {
    case Generator::dfs:
      return {"accessible_cells", "max_tree_depth", "do_forks", "randomized_stack", "start_coord"};
    case Generator::prim:
      return {"accessible_cells", "max_tree_depth", "do_forks", "start_coord"};
    case Generator::percolation:
      return {"p", "start_coord"};
    case Generator::dfs_percolation:
      return {"p", "accessible_cells", "max_tree_depth", "start_coord"};
    case Generator::wilson:
      return {};
    default:
      return {"start_coord"};
  }
}

GeneratorOptions parse_generator_options(const std::string& name, int grid,
                                         const Json& parameters) {
  const auto found = std::ranges::find(kGeneratorNames, name);
  if (found == kGeneratorNames.end())
    throw InputError(
        fmt::format("there is no generator '{}'; {}", name, suggestion(name, kGeneratorNames)));
  GeneratorOptions options{grid, static_cast<Generator>(found - kGeneratorNames.begin())};
  const std::vector<std::string> known = parameters_of(options.generator);
  for (const auto& [key, value] : parameters.items()) {
    if (known.empty()) throw InputError(fmt::format("{} takes no '{}'", name, key));
    if (std::ranges::count(known, key) == 0)
      throw InputError(fmt::format("{} takes no '{}'; {}", name, key, suggestion(key, known)));
    if (value.is_null()) continue;
    if (key == "accessible_cells")
      options.accessible_cells = parse_count_or_fraction(value, key, grid * grid);
    if (key == "max_tree_depth")
      options.max_tree_depth = parse_count_or_fraction(value, key, 2 * grid);
    if (key == "do_forks") options.do_forks = parse_flag(value, key);
    if (key == "randomized_stack") options.randomized_stack = parse_flag(value, key);
    if (key == "p") options.p = parse_fraction(value, key);
    if (key == "start_coord") options.start = parse_cell(value, key, grid);
  }
  return options;
}

std::vector<Cell> parse_cells(const Json& list, const std::string& key, int grid) {
  std::vector<Cell> cells;
  for (const Json& cell : list) cells.push_back(parse_cell(cell, key, grid));
  return cells;
}

EndpointRules parse_endpoint_rules(int grid, const Json& given) {
  EndpointRules rules;
  for (const auto& [key, value] : given.items()) {
    if (value.is_null()) continue;
    if (key == "allowed_start") {
      rules.allowed_start = parse_cells(value, key, grid);
    } else if (key == "allowed_end") {
      rules.allowed_end = parse_cells(value, key, grid);
    } else if (key == "except_on_no_valid_endpoint") {
      rules.drop_if_no_endpoints = !parse_flag(value, key);
    } else if (key == "deadend_start") {
      rules.deadend_start = parse_flag(value, key);
    } else if (key == "deadend_end") {
      rules.deadend_end = parse_flag(value, key);
    } else if (key == "endpoints_not_equal") {
      rules.endpoints_not_equal = parse_flag(value, key);
    } else {
      throw InputError(fmt::format("there is no endpoint rule '{}'", key));
    }
  }
  return rules;
}

}  // namespace

DatasetSpec parse_dataset_spec(const std::string& config) {
  const Json json = Json::parse(config);
  const auto grid = static_cast<int>(parse_count(json["grid_n"], "grid_n", INT32_MAX));
  check_grid(grid);
  const int64_t count = parse_count(json["n_mazes"], "n_mazes", INT32_MAX);
  if (static_cast<double>(count) * (2.0 * grid * grid + 50) > kMaxDatasetBytes / 2) {
    throw InputError(fmt::format(
        "the walls of {} such mazes take more than the limit of {}: make several datasets", count,
        readable_bytes(kMaxDatasetBytes / 2)));
  }
  return {parse_generator_options(json["maze_ctor"]["__name__"], grid, json["maze_ctor_kwargs"]),
          parse_endpoint_rules(grid, json["endpoint_kwargs"]), count,
          static_cast<uint64_t>(parse_count(json["seed"], "seed", UINT32_MAX))};
}

std::string completed_config(const std::string& config, size_t count) {
  Json json = Json::parse(config);
  if (json["maze_ctor"].is_string()) json["maze_ctor"] = {{"__name__", json["maze_ctor"]}};
  const Json defaults{{"name", "mazes"},
                      {"seq_len_min", 1},
                      {"seq_len_max", 512},
                      {"seed", 42},
                      {"applied_filters", Json::array()},
                      {"maze_ctor", {{"__name__", "gen_dfs"}}},
                      {"maze_ctor_kwargs", Json::object()},
                      {"endpoint_kwargs", Json::object()}};
  for (const auto& [key, value] : defaults.items()) {
    if (json[key].is_null()) json[key] = value;
    if (json[key].type() != value.type() && !value.is_number())
      throw_bad_value(key, fmt::format("a JSON {}", value.type_name()), json[key]);
  }
  json[kFormatKey] = "MazeDatasetConfig(SerializableDataclass)";
  // `fname` contains the count, so it would be stale. maze-dataset makes a new one.
  if (json["n_mazes"] != count) json.erase("fname");
  json["n_mazes"] = count;
  return json.dump();
}

std::string with_filter(const std::string& config, const std::string& name,
                        const std::string& arguments) {
  Json json = Json::parse(config);
  json["applied_filters"].push_back(
      {{"name", name}, {"args", Json::array()}, {"kwargs", Json::parse(arguments)}});
  json.erase("fname");
  return json.dump();
}

}  // namespace muzero::maze
