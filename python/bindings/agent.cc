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

/// `episodes` has each row's recent frames, oldest first, with the action that led to each.
/// `moves` is how many they have had.
nb::tuple plan(const LoadedAgent& agent, const nb::list& episodes, const nb::bytes& masks,
               std::optional<int> simulations, std::optional<uint64_t> seed, int64_t moves) {
  const ModelSpec& spec = agent.planner_setup().spec;
  std::vector<FrameHistory> histories(episodes.size(), FrameHistory(spec.input));
  std::vector<const FrameHistory*> rows;
  TimeStep step(agent.snapshot().spaces);
  if (masks.size() != episodes.size() * step.legal.size())
    throw InputError("the masks do not fit the batch");
  for (const nb::handle episode : episodes) {
    FrameHistory& history = histories[rows.size()];
    for (const nb::handle frame_and_action : episode) {
      const auto frame = nb::cast<nb::bytes>(frame_and_action[0]);
      if (frame.size() != step.frame.size())
        throw InputError("the observation does not fit the agent");
      std::ranges::copy(span_of(frame), step.frame.begin());
      history.push(step.frame, nb::cast<int>(frame_and_action[1]));
    }
    std::ranges::copy(span_of(masks).subspan(rows.size() * step.legal.size(), step.legal.size()),
                      step.legal.begin());
    if (const std::string problem = time_step_problem(step, agent.snapshot().spaces);
        !problem.empty())
      throw InputError(problem);
    rows.push_back(&history);
  }
  std::vector<SearchResult> results;
  {
    const nb::gil_scoped_release released;
    results = agent.plan(rows, span_of(masks), simulations, seed);
  }
  for (SearchResult& result : results) agent.add_reward_offset(moves, result);
  return pack_results(results);
}

Opponent opponent_from(const nb::object& given, const StopSignal& stop) {
  if (nb::isinstance<nb::str>(given)) {
    const auto name = nb::cast<std::string>(given);
    if (Opponent scripted = scripted_opponent(name, &stop)) return scripted;
    throw InputError(fmt::format("there is no opponent '{}'; {}", name,
                                 suggestion(name, {"random", "perfect", "mcts:100"})));
  }
  return [held = share(given)](const Environment&, int, const TimeStep& step, Random&) {
    const nb::gil_scoped_acquire gil;
    return nb::cast<int>((*held)(as_bytes(bytes_of(step.frame)), as_bytes(bytes_of(step.legal))));
  };
}

nb::object evaluate_agent(const LoadedAgent& agent, const std::string& env, const nb::object& open,
                          int episodes, uint64_t seed, std::optional<int> simulations,
                          const nb::object& opponent, const StopSignal& stop,
                          const nb::object& warn) {
  EnvSettings settings = agent.snapshot().settings.env;
  if (env.empty()) require_no_code(settings.name, "env=");
  if (!env.empty()) settings.name = env;
  const EnvironmentSource source = open_environment(settings, opener_from(open));
  EvaluationOptions options{.episodes = episodes,
                            .seed = seed,
                            .stop = &stop,
                            .warn =
                                [&](const std::string& text) {
                                  const nb::gil_scoped_acquire gil;
                                  warn(text);
                                },
                            .cancelled = [&] { return stop.interrupted(); }};
  if (source.spaces.players == 1 && !opponent.is_none())
    throw InputError("an opponent needs a game of two players");
  if (nb::isinstance<LoadedAgent>(opponent)) {
    const auto& rival = nb::cast<const LoadedAgent&>(opponent);
    require_same_spaces(rival.snapshot().spaces, source.spaces, "the opponent");
    options.rival = &rival.planner_setup();
  } else if (source.spaces.players == 2) {
    const nb::object named =
        opponent.is_none() ? nb::cast(agent.snapshot().settings.eval.opponent) : opponent;
    options.scripted = opponent_from(named, stop);
    options.opponent_searches =
        nb::isinstance<nb::str>(named) && nb::cast<std::string>(named) != "random";
  }
  std::optional<Evaluation> result;
  {
    const nb::gil_scoped_release released;
    result = agent.evaluate(source, options, simulations);
  }
  if (!result) return nb::none();
  return nb::make_tuple(result->returns, result->lengths, result->distinct);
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
  nb::class_<LoadedAgent>(module, "LoadedAgent")
      .def(
          "__init__",
          [](LoadedAgent* agent, const Path& path, const std::string& weights,
             const std::vector<std::string>& overrides, nb::object networks) {
            const std::shared_ptr<UserModules> modules = modules_from(std::move(networks));
            const nb::gil_scoped_release released;
            Snapshot snapshot = load_for_playing(path, weights);
            override_settings(snapshot.settings, overrides);
            attach_modules(modules, snapshot.spaces, snapshot.settings);
            new (agent) LoadedAgent(std::move(snapshot));
          },
          arg(), arg(), arg(), arg().none())
      .def("spaces",
           [](const LoadedAgent& agent) { return describe_spaces(agent.snapshot().spaces); })
      .def("history",
           [](const LoadedAgent& agent) { return agent.planner_setup().spec.input.history(); })
      .def(
          "sees_actions",
          [](const LoadedAgent& agent) { return agent.snapshot().settings.network.action_history; })
      .def("masked", [](const LoadedAgent& agent) { return agent.snapshot().masked; })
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
      .def("plan", plan, arg(), arg(), arg().none(), arg().none(), arg())
      .def("evaluate", evaluate_agent, arg(), arg(), arg(), arg(), arg().none(), arg().none(),
           arg(), arg());
}

}  // namespace muzero::python
