#include "agent/backends.h"
#include "agent/loaded_agent.h"
#include "bindings.h"
#include "core/text.h"
#include "description.h"
#include "run/recipe.h"
#include "user_modules.h"

namespace muzero::python {
namespace {

std::span<const uint8_t> span_of(const nb::bytes& bytes) {
  return {static_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

/// The tree that a session keeps between its moves.
struct KeptTree {
  std::unique_ptr<LongPlanner> planner;
};

/// `frames` has an episode's recent frames, oldest first, with the action that led to each. The
/// last frame and the mask are left in `step`.
FrameHistory read_history(const LoadedAgent& agent, nb::handle frames,
                          std::span<const uint8_t> mask, TimeStep& step) {
  FrameHistory history(agent.planner_setup().spec.input);
  for (const nb::handle frame_and_action : frames) {
    const auto frame = nb::cast<nb::bytes>(frame_and_action[0]);
    if (frame.size() != step.frame.size())
      throw InputError("the observation does not fit the agent");
    std::ranges::copy(span_of(frame), step.frame.begin());
    history.push(step.frame, nb::cast<int>(frame_and_action[1]));
  }
  if (mask.size() != step.legal.size()) throw InputError("the mask does not fit the agent");
  std::ranges::copy(mask, step.legal.begin());
  if (const std::string problem = time_step_problem(step, agent.snapshot().spaces);
      !problem.empty())
    throw InputError(problem);
  return history;
}

nb::tuple plan_batch(const LoadedAgent& agent, const nb::list& episodes, const nb::bytes& masks) {
  TimeStep step(agent.snapshot().spaces);
  const size_t width = step.legal.size();
  if (masks.size() != episodes.size() * width) throw InputError("the masks do not fit the batch");
  std::vector<FrameHistory> histories;
  for (const nb::handle frames : episodes)
    histories.push_back(
        read_history(agent, frames, span_of(masks).subspan(histories.size() * width, width), step));
  std::vector<const FrameHistory*> rows;
  for (const FrameHistory& history : histories) rows.push_back(&history);
  std::vector<SearchResult> results;
  {
    const nb::gil_scoped_release released;
    results = agent.plan(rows, span_of(masks), std::nullopt, std::nullopt);
  }
  return pack_results(results);
}

/// `start` is None, a muzero._simulator.SimulatedStart or a muzero._spiel.SpielStart.
std::unique_ptr<Game> game_from(const nb::object& start, const Spaces& spaces, TimeStep step) {
  if (start.is_none()) return nullptr;
  if (!nb::hasattr(start, "simulator"))
    return spiel_game_at(start.attr("game"), start.attr("state"));
  step.player = nb::cast<int>(start.attr("player"));
  return python_game_copy(share(start.attr("simulator")), std::make_shared<Spaces>(spaces),
                          start.attr("state"), std::move(step));
}

/// `request` is a muzero._agent.PlanRequest.
nb::tuple plan(const LoadedAgent& agent, const nb::object& request, KeptTree* kept) {
  const Budget budget{nb::cast<std::optional<int>>(request.attr("simulations")),
                      nb::cast<std::optional<double>>(request.attr("seconds"))};
  TimeStep step(agent.snapshot().spaces);
  const FrameHistory history = read_history(
      agent, request.attr("frames"), span_of(nb::cast<nb::bytes>(request.attr("mask"))), step);
  const std::unique_ptr<Game> game =
      game_from(request.attr("start"), agent.snapshot().spaces, step);
  const auto seed = nb::cast<std::optional<uint64_t>>(request.attr("seed"));
  SearchResult result;
  {
    const nb::gil_scoped_release released;
    result = agent.plan({history, step.legal, game.get(), budget, seed,
                         kept != nullptr ? &kept->planner : nullptr});
  }
  agent.add_reward_offset(nb::cast<int64_t>(request.attr("moves")), result);
  return pack_results({&result, 1});
}

/// The frame and the mask of a muzero._spiel.SpielStart.
nb::tuple observe_spiel(const nb::object& start) {
  const std::unique_ptr<Game> game = spiel_game_at(start.attr("game"), start.attr("state"));
  TimeStep step(game->spaces());
  fill_time_step(*game, {}, step);
  return nb::make_tuple(as_bytes(bytes_of(step.frame)), as_bytes(bytes_of(step.legal)));
}

Opponent opponent_from(const nb::object& given, const StopSignal& stop) {
  if (nb::isinstance<nb::str>(given)) {
    const auto name = nb::cast<std::string>(given);
    if (name == kSelfOpponent) return nullptr;
    if (Opponent scripted = scripted_opponent(name, &stop)) return scripted;
    throw InputError(
        fmt::format("there is no opponent '{}'; {}", name,
                    suggestion(name, {"random", "perfect", "mcts:100", kSelfOpponent})));
  }
  return [held = share(given)](const Environment&, int, TimeStep& step, Random&) {
    const nb::gil_scoped_acquire gil;
    const nb::object chosen =
        (*held)(as_bytes(bytes_of(step.frame)), as_bytes(bytes_of(step.legal)));
    step.action_vector = nb::cast<std::vector<float>>(chosen[1]);
    return nb::cast<int>(chosen[0]);
  };
}

nb::object evaluate_agent(const LoadedAgent& agent, const std::string& env, const nb::object& open,
                          int episodes, uint64_t seed, std::optional<int> simulations,
                          std::optional<double> move_seconds, const nb::object& opponent,
                          const StopSignal& stop, const nb::object& warn,
                          const std::string& save_to) {
  if (!save_to.empty()) check_episode_file_name(save_to, "save_episodes");
  Settings played_with = agent.snapshot().settings;
  EnvSettings& settings = played_with.env;
  if (env.empty()) require_no_code(settings.name);
  if (!env.empty()) settings.name = env;
  const EnvironmentSource source = open_environment(settings, opener_from(open));
  EvaluationOptions options{.episodes = episodes,
                            .seed = seed,
                            .move_budget = {std::nullopt, move_seconds},
                            .stop = &stop,
                            .warn =
                                [&](const std::string& text) {
                                  const nb::gil_scoped_acquire gil;
                                  warn(text);
                                },
                            .cancelled = [&] { return stop.interrupted(); },
                            .logs_episodes = !save_to.empty()};
  if (source.spaces.players == 1 && !opponent.is_none())
    throw InputError("an opponent needs a game of several players");
  if (nb::isinstance<LoadedAgent>(opponent)) {
    const auto& rival = nb::cast<const LoadedAgent&>(opponent);
    require_same_spaces(rival.snapshot().spaces, source.spaces, "the opponent");
    options.rival = &rival.planner_setup();
  } else if (source.spaces.players > 1) {
    const nb::object named =
        opponent.is_none() ? nb::cast(agent.snapshot().settings.eval.opponent) : opponent;
    options.scripted = opponent_from(named, stop);
    options.opponent_searches = options.scripted && nb::isinstance<nb::str>(named) &&
                                nb::cast<std::string>(named) != "random";
  }
  std::optional<Evaluation> result;
  {
    const nb::gil_scoped_release released;
    result = agent.evaluate(source, options, simulations);
  }
  if (!result) return nb::none();
  if (!save_to.empty())
    write_atomically(save_to, episode_file(result->log, source.spaces, played_with));
  return nb::make_tuple(result->returns, result->lengths, result->distinct,
                        result->best_other_returns);
}

nb::object to_torch(const LoadedAgent& agent) {
  const Weights& weights = agent.snapshot().weights;
  return torch_module("export").attr("modules_of")(
      describe(agent.planner_setup().spec), borrowed_array(weights.parameters),
      borrowed_array(weights.statistics),
      python_object_of(agent.snapshot().settings.compute.modules.get()));
}

}  // namespace

void bind_agent(nb::module_& module) {
  using nb::arg;
  module.def("observe_spiel", observe_spiel);
  nb::class_<KeptTree>(module, "KeptTree")
      .def(
          "__init__", [](KeptTree* tree, const LoadedAgent&) { new (tree) KeptTree(); },
          nb::keep_alive<1, 2>());
  nb::class_<LoadedAgent>(module, "LoadedAgent")
      .def(
          "__init__",
          [](LoadedAgent* agent, const Path& path, const std::string& weights,
             const std::vector<std::string>& overrides, nb::object networks, int search_threads) {
            const std::shared_ptr<UserModules> modules = modules_from(std::move(networks));
            const nb::gil_scoped_release released;
            Snapshot snapshot = load_for_playing(path, weights);
            override_settings(snapshot.settings, overrides);
            attach_modules(modules, snapshot.spaces, snapshot.settings);
            new (agent) LoadedAgent(std::move(snapshot), search_threads);
          },
          arg(), arg(), arg(), arg().none(), arg())
      .def("spaces",
           [](const LoadedAgent& agent) { return describe_spaces(agent.snapshot().spaces); })
      .def("history",
           [](const LoadedAgent& agent) { return agent.planner_setup().spec.input.history(); })
      .def(
          "sees_actions",
          [](const LoadedAgent& agent) { return agent.snapshot().settings.network.action_history; })
      .def("masked", [](const LoadedAgent& agent) { return agent.snapshot().masked; })
      .def("real_rules",
           [](const LoadedAgent& agent) { return agent.planner_setup().spec.real_rules(); })
      .def("needs_game", &LoadedAgent::needs_game)
      .def("to_bytes",
           [](const LoadedAgent& agent) { return as_bytes(snapshot_bytes(agent.snapshot())); })
      .def_static(
          "from_bytes",
          [](const nb::bytes& file, nb::object networks) {
            Snapshot snapshot = parse_snapshot({file.c_str(), file.size()}, "a pickled agent");
            attach_modules(modules_from(std::move(networks)), snapshot.spaces, snapshot.settings);
            return new LoadedAgent(std::move(snapshot));
          },
          arg(), arg().none(), nb::rv_policy::take_ownership)
      .def("save", [](const LoadedAgent& agent,
                      const Path& path) { save_snapshot(agent.snapshot(), path); })
      .def("to_torch", to_torch)
      .def("plan", plan, arg(), arg().none())
      .def("plan_batch", plan_batch)
      .def("evaluate", evaluate_agent, arg(), arg(), arg(), arg(), arg().none(), arg().none(),
           arg().none(), arg(), arg(), arg());
}

}  // namespace muzero::python
