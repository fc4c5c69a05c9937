#include "cli/maze_commands.h"

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "agent/loaded_agent.h"
#include "core/image_files.h"
#include "core/system.h"
#include "core/text.h"
#include "env/maze_game.h"
#include "maze/drawing.h"
#include "maze/generate.h"
#include "maze_files/filters.h"

namespace muzero::cli {
namespace {

/// Parses an argument as JSON, but also accepts a number such as ".5".
Json parse_json_argument(const std::string& text, const std::string& what) {
  // People write .5, which JSON does not allow.
  std::string strict;
  for (const char letter : text) {
    if (letter == '.' &&
        (strict.empty() || std::string_view("[, ").find(strict.back()) != std::string_view::npos))
      strict += '0';
    strict += letter;
  }
  Json json = Json::parse(strict, nullptr, false);
  if (json.is_discarded()) throw InputError(fmt::format("{} cannot be '{}'", what, text));
  return json;
}

Json parse_json_arguments(const std::map<std::string, std::string>& texts) {
  Json object = Json::object();
  for (const auto& [key, text] : texts) object[key] = parse_json_argument(text, key);
  return object;
}

int save_mazes_and_report(const maze::Dataset& dataset, const MazeArguments& arguments) {
  std::vector<std::string> warnings;
  const std::string bytes = maze::zip(maze::serialize(dataset, arguments.save, warnings));
  require_other_file(arguments.out, {arguments.file});
  write_atomically(arguments.out, bytes);
  for (const std::string& warning : warnings) std::cerr << "warning: " << warning << '\n';
  if (arguments.json) {
    print_json({{"out", arguments.out},
                {"n_mazes", dataset.size()},
                {"grid_n", dataset.grid},
                {"bytes", bytes.size()}});
  } else {
    std::cout << fmt::format("Wrote {} to {}, {}.\n", counted(dataset.size(), "maze"),
                             arguments.out, readable_bytes(static_cast<double>(bytes.size())));
  }
  return 0;
}

/// Lets the agent play one maze, and returns the cells that it visits.
std::vector<maze::Cell> play_maze(const std::shared_ptr<const maze::Dataset>& dataset,
                                  const MazeArguments& arguments) {
  const LoadedAgent agent(load_for_playing(arguments.agent, "latest"));
  const EnvironmentSource source = maze_source(dataset);
  require_same_spaces(agent.snapshot().spaces, source.spaces, arguments.agent);
  const std::unique_ptr<Environment> environment = source.make(1, Purpose::evaluation);
  TimeStep step(source.spaces);
  environment->reset(0, arguments.index, step);
  FrameHistory history(agent.planner_setup().spec.input);
  const FrameHistory* row = &history;
  const std::span<const maze::Cell> solution = dataset->solution(arguments.index);
  std::vector path{solution.front()};
  for (int action = kNoAction; path.back() != solution.back() && !step.outcome.ended();) {
    history.push(step.frame, action);
    action = agent.plan({&row, 1}, step.legal, arguments.simulations, std::nullopt)[0].action;
    environment->step({&action, 1}, {&step, 1});
    path.push_back(maze::moved(path.back(), action));
  }
  return path;
}

}  // namespace

int maze_generate(const MazeArguments& arguments) {
  if (!(arguments.count >= 0 && arguments.count <= 1e9) ||
      arguments.count != std::floor(arguments.count))
    throw InputError("--count takes a whole number up to 1e9");
  const Json config{
      {"name", valid_utf8(arguments.name)},
      {"grid_n", arguments.grid},
      {"n_mazes", static_cast<int64_t>(arguments.count)},
      {"seed", arguments.seed},
      {"maze_ctor",
       {{"__name__", valid_utf8((arguments.generator.starts_with("gen_") ? "" : "gen_") +
                                arguments.generator)}}},
      {"maze_ctor_kwargs", parse_json_arguments(arguments.parameters)},
      {"endpoint_kwargs", parse_json_arguments(arguments.endpoint_rules)}};
  ThreadPool pool(arguments.threads.value_or(usable_cores()));
  const maze::Dataset dataset = maze::generate(config.dump(), arguments.held_out, pool);
  if (const double dropped = arguments.count - static_cast<double>(dataset.size()); dropped > 0) {
    std::cerr << fmt::format("warning: {} mazes had no endpoints that fit, and were dropped\n",
                             with_commas(dropped));
  }
  return save_mazes_and_report(dataset, arguments);
}

int maze_info(const MazeArguments& arguments) {
  const Json info = Json::parse(maze::info_json(maze::read(arguments.file)));
  if (arguments.json) {
    print_json(info);
    return 0;
  }
  for (const auto& [key, value] : info.items())
    std::cout << fmt::format("{:<22}{}\n", key, printable(value.dump()));
  return 0;
}

int maze_show(const MazeArguments& arguments) {
  const auto dataset = std::make_shared<maze::Dataset>(maze::read(arguments.file));
  if (arguments.index >= std::ssize(*dataset)) {
    throw InputError(fmt::format("{} has {} mazes, counted from 0, so there is no maze {}",
                                 arguments.file, dataset->size(), arguments.index));
  }
  const std::span<const maze::Cell> solution = dataset->solution(arguments.index);
  std::vector<maze::Cell> path(solution.begin(),
                               arguments.hide_solution ? solution.begin() : solution.end());
  if (!arguments.agent.empty()) {
    path = play_maze(dataset, arguments);
    std::cerr << fmt::format("The agent {} after {} moves; the solution has {}.\n",
                             path.back() == solution.back() ? "arrives" : "is still lost",
                             path.size() - 1, solution.size() - 1);
  }
  const std::vector<std::string> drawing =
      maze::draw(dataset->walls(arguments.index), path, solution.back());
  if (!arguments.out.empty()) {
    const bool text = arguments.out.ends_with(".txt");
    write_output(arguments.out,
                 text ? join(drawing, "\n") : to_png(maze::to_picture(drawing, arguments.scale)),
                 {arguments.file}, arguments.json);
  } else if (arguments.json) {
    Json cells = Json::array();
    for (const maze::Cell cell : path) cells.push_back({cell.row, cell.column});
    print_json({{"ascii", join(drawing, "\n")}, {"path", cells}});
  } else {
    std::cout << join(drawing, "\n") << '\n';
  }
  return 0;
}

int maze_filter(const MazeArguments& arguments) {
  maze::Dataset dataset = maze::read(arguments.file);
  for (const std::string& filter : arguments.filters) {
    const size_t equals = std::min(filter.find('='), filter.size());
    const std::string name = filter.substr(0, equals);
    const std::string values = filter.substr(std::min(equals + 1, filter.size()));
    const Json list = parse_json_argument("[" + values + "]", name + "'s arguments");
    dataset = maze::filtered(dataset, name, list.dump());
  }
  return save_mazes_and_report(dataset, arguments);
}

}  // namespace muzero::cli
