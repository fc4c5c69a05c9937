#include "maze/config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "muzero/error.h"

namespace muzero::maze {
namespace {

using Json = nlohmann::ordered_json;

[[noreturn]] void refuse(const std::string& key, const std::string& wanted, const Json& value) {
  throw InputError(
      fmt::format("{} must be {}, and is {}", key, wanted, value.dump().substr(0, 100)));
}

int64_t count_of(const Json& value, const std::string& key, int64_t most) {
  if (!value.is_number_integer() || value < 0 || value > most)
    refuse(key, fmt::format("a whole number from 0 to {}", most), value);
  return value;
}

double share_of(const Json& value, const std::string& key) {
  if (!value.is_number() || value < 0 || value > 1) refuse(key, "a share from 0 to 1", value);
  return value;
}

int count_or_share(const Json& value, const std::string& key, int whole) {
  return static_cast<int>(value.is_number_float()
                              ? share_of(value, key) * whole
                              : static_cast<double>(count_of(value, key, INT32_MAX)));
}

bool flag_of(const Json& value, const std::string& key) {
  if (!value.is_boolean()) refuse(key, "true or false", value);
  return value;
}

Cell cell_of(const Json& value, const std::string& key, int grid) {
  if (!value.is_array() || value.size() != 2) refuse(key, "a row and a column", value);
  return {static_cast<int16_t>(count_of(value[0], key + "'s row", grid - 1)),
          static_cast<int16_t>(count_of(value[1], key + "'s column", grid - 1))};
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

Carving carving_from(const std::string& name, int grid, const Json& parameters) {
  const auto found = std::ranges::find(kGeneratorNames, name);
  if (found == kGeneratorNames.end())
    throw InputError(
        fmt::format("there is no generator '{}'; {}", name, suggestion(name, kGeneratorNames)));
  Carving carving{grid, static_cast<Generator>(found - kGeneratorNames.begin())};
  const std::vector<std::string> known = parameters_of(carving.generator);
  for (const auto& [key, value] : parameters.items()) {
    if (std::ranges::count(known, key) == 0)
      throw InputError(fmt::format("{} takes no '{}'{}", name, key,
                                   known.empty() ? "" : "; " + suggestion(key, known)));
    if (value.is_null()) continue;
    if (key == "accessible_cells")
      carving.accessible_cells = count_or_share(value, key, grid * grid);
    if (key == "max_tree_depth") carving.max_tree_depth = count_or_share(value, key, 2 * grid);
    if (key == "do_forks") carving.do_forks = flag_of(value, key);
    if (key == "randomized_stack") carving.randomized_stack = flag_of(value, key);
    if (key == "p") carving.p = share_of(value, key);
    if (key == "start_coord") carving.start = cell_of(value, key, grid);
  }
  return carving;
}

EndpointRules rules_from(int grid, const Json& given) {
  EndpointRules rules;
  for (const auto& [key, value] : given.items()) {
    if (value.is_null()) continue;
    if (key == "allowed_start" || key == "allowed_end") {
      std::vector<Cell>& cells =
          (key == "allowed_start" ? rules.allowed_start : rules.allowed_end).emplace();
      for (const Json& cell : value) cells.push_back(cell_of(cell, key, grid));
    } else if (key == "except_on_no_valid_endpoint") {
      rules.drop = !flag_of(value, key);
    } else if (key == "deadend_start" || key == "deadend_end" || key == "endpoints_not_equal") {
      (key == "deadend_start" ? rules.deadend_start
       : key == "deadend_end" ? rules.deadend_end
                              : rules.not_equal) = flag_of(value, key);
    } else {
      throw InputError(fmt::format("there is no endpoint rule '{}'", key));
    }
  }
  return rules;
}

}  // namespace

Plan plan_from(const std::string& config) {
  const Json json = Json::parse(config);
  const auto grid = static_cast<int>(count_of(json["grid_n"], "grid_n", INT32_MAX));
  check_grid(grid);
  const int64_t count = count_of(json["n_mazes"], "n_mazes", INT32_MAX);
  if (static_cast<double>(count) * (2.0 * grid * grid + 50) > kMostBytes / 2) {
    throw InputError(fmt::format(
        "the walls of {} such mazes take more than the limit of {}: make several datasets", count,
        readable_bytes(kMostBytes / 2)));
  }
  return {carving_from(json["maze_ctor"]["__name__"], grid, json["maze_ctor_kwargs"]),
          rules_from(grid, json["endpoint_kwargs"]), count,
          static_cast<uint64_t>(count_of(json["seed"], "seed", UINT32_MAX))};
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
      refuse(key, fmt::format("a JSON {}", value.type_name()), json[key]);
  }
  json[kTag] = "MazeDatasetConfig(SerializableDataclass)";
  // The file's name has the count in it, and maze-dataset makes a new one.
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
