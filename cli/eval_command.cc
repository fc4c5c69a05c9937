#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "agent/loaded_agent.h"
#include "cli/commands.h"
#include "cli/python_features.h"
#include "core/image_files.h"
#include "core/text.h"
#include "env/display.h"

namespace muzero::cli {
namespace {

Json seats_json(const Evaluation& result) {
  Json seats = Json::array();
  for (const Evaluation& seat : result.by_seat()) {
    seats.push_back({{"episodes", seat.returns.size()},
                     {"mean_return", seat.mean()},
                     {"wins", seat.wins()},
                     {"draws", seat.draws()},
                     {"losses", seat.losses()}});
  }
  return seats;
}

void print_seats(const Evaluation& result) {
  for (size_t number = 0; const Evaluation& seat : result.by_seat()) {
    std::cout << fmt::format(
        "  In the {} seat: {} wins, {} draws, {} losses; mean return {:.2f}.\n",
        kSeatNames.at(number++), seat.wins(), seat.draws(), seat.losses(), seat.mean());
  }
}

void print_result(const Evaluation& result, const std::string& opponent, bool json) {
  const size_t episodes = result.returns.size();
  if (json) {
    Json object{{"episodes", result.returns.size()}, {"distinct_episodes", result.distinct},
                {"mean_return", result.mean()},      {"std_return", result.deviation()},
                {"returns", result.returns},         {"lengths", result.lengths}};
    if (!opponent.empty())
      object.update({{"opponent", opponent},
                     {"wins", result.wins()},
                     {"draws", result.draws()},
                     {"losses", result.losses()},
                     {"seats", seats_json(result)}});
    if (!result.shortest_path_length.empty()) {
      object.update({{"solved", result.solved()},
                     {"solved_within_twice_shortest", result.solved(2)},
                     {"mean_path_ratio", result.mean_path_ratio()},
                     {"shortest_lengths", result.shortest_path_length}});
    }
    print_json(object);
  } else if (!result.shortest_path_length.empty()) {
    std::cout << fmt::format("Solved {:.1f}% of {}, and {:.1f}% within twice the shortest path",
                             100 * result.solved(), episodes, 100 * result.solved(2));
    if (result.wins() > 0)
      std::cout << fmt::format("; its paths are {:.3f} times the shortest",
                               result.mean_path_ratio());
    std::cout << ".\n";
  } else if (!opponent.empty() && opponent != kSelfOpponent) {
    std::cout << fmt::format("Against {}: {} wins, {} draws, {} losses; {:.1f}% of the points.\n",
                             opponent, result.wins(), result.draws(), result.losses(),
                             100 * result.points());
  } else {
    const auto [least, most] = std::ranges::minmax(result.returns);
    const double mean_length = std::accumulate(result.lengths.begin(), result.lengths.end(), 0.0) /
                               static_cast<double>(episodes);
    std::cout << fmt::format(
        "Mean return {:.2f} ± {:.2f} over {}, from {:g} to {:g}; mean length {:.1f}.\n",
        result.mean(), result.deviation(), counted(episodes, "episode"), least, most, mean_length);
  }
  if (json) return;
  if (!opponent.empty()) print_seats(result);
  std::cout << "Distinct episodes: " << result.distinct << " of " << episodes << ".\n";
}

/// Records the evaluation's first episode by playing it separately. An episode depends only on its
/// number, so the two are the same.
void record_episode(const LoadedAgent& agent, const EnvironmentSource& source,
                    EvaluationOptions options, const EvalArguments& arguments) {
  std::optional<GifWriter> gif;
  options.episodes = 1;
  options.watcher = [&](const Environment& environment, int game) {
    Picture picture = environment.picture(game);
    if (picture.rgb.empty())
      throw InputError(
          "--record needs an environment that draws itself: in Python, one with the render mode "
          "rgb_array; in C++, one with picture()");
    if (!gif) gif.emplace(arguments.speed.value_or(default_moves_per_second(environment, game)));
    gif->add(std::move(picture));
  };
  agent.evaluate(source, options, arguments.simulations);
  write_atomically(arguments.record, gif->finish());
  std::cerr << "Recorded the first episode in " << arguments.record << '\n';
}

}  // namespace

int eval_command(const EvalArguments& arguments) {
  if (const Path ending = Path(arguments.record).extension();
      !arguments.record.empty() && ending != ".gif" && ending != ".GIF")
    throw InputError("--record writes a GIF: name a file that ends in .gif");
  const PythonFeatures* python = nullptr;
  if (!arguments.save_episodes.empty()) {
    check_episode_file_name(arguments.save_episodes, "--save-episodes");
    python = &python_features("--save-episodes");
  }
  const auto [snapshot, source] = arguments.open_agent();
  const Settings& settings = snapshot.settings;
  if (source.spaces.players == 1 && !arguments.opponent.empty()) {
    throw InputError("--opponent needs a game of several players, and " + settings.env.name +
                     " has one");
  }

  const LoadedAgent agent(snapshot, arguments.threads.value_or(0));
  EvaluationOptions options{
      .episodes = arguments.episodes.value_or(
          source.fixed_episode_count > 0 ? static_cast<int>(source.fixed_episode_count) : 100),
      .seed = static_cast<uint64_t>(arguments.seed),
      .move_budget = arguments.move_budget()};
  std::string opponent;
  std::optional<LoadedAgent> rival;
  if (source.spaces.players > 1)
    opponent = arguments.opponent.empty() ? settings.eval.opponent : arguments.opponent;
  if (!opponent.empty() && opponent != kSelfOpponent) {
    options.scripted = scripted_opponent(opponent);
    options.opponent_searches = options.scripted && opponent != "random";
    require_opponent(opponent);
    if (!options.scripted) {
      const Snapshot other = load_for_playing(opponent, "latest");
      require_same_spaces(other.spaces, source.spaces, opponent);
      options.rival = &rival.emplace(other).planner_setup();
    }
  }
  if (!arguments.record.empty()) record_episode(agent, source, options, arguments);
  options.warn = [](const std::string& text) { std::cerr << "warning: " << text << '\n'; };
  options.logs_episodes = python != nullptr;
  TraceFile trace(arguments.trace);
  const std::optional<Evaluation> result = agent.evaluate(source, options, arguments.simulations);
  trace.write();
  if (result && python != nullptr) {
    write_atomically(arguments.save_episodes,
                     python->episode_file(result->log, source.spaces, settings));
    std::cerr << "Saved the episodes in " << arguments.save_episodes << '\n';
  }
  if (result) print_result(*result, opponent, arguments.json);
  return 0;
}

}  // namespace muzero::cli
