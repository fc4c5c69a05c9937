#include <nanobind/ndarray.h>

#include <iostream>

#include "bindings.h"
#include "cli/arguments.h"
#include "cli/signals.h"
#include "core/system.h"
#include "learn/logged_episodes.h"
#include "run/recipe.h"
#include "run/run_folder.h"
#include "run/summary.h"
#include "run/train.h"
#include "simd/truncated_normal.h"

namespace muzero::python {
namespace {

template <class T>
T field(nb::handle request, const char* name) {
  return nb::cast<T>(request.attr(name));
}

nb::dict metrics_dict(int64_t env_steps, const Scalars& metrics) {
  nb::dict values;
  values["env_steps"] = env_steps;
  for (const auto& [key, value] : metrics) values[key.c_str()] = value;
  return values;
}

std::vector<Episode> logged_episodes(nb::handle request, const Settings& settings,
                                     const Spaces& spaces) {
  const ModelSpec spec(settings.network, spaces, settings.targets.discount);
  const nb::gil_scoped_acquire gil;
  std::vector<Episode> episodes;
  for (const nb::handle episode : request.attr("encoded_episodes")(
           describe_spaces(spaces), settings.network.chance == Chance::labels)) {
    std::vector<LoggedMove> moves;
    for (const nb::handle move : episode) {
      TimeStep& step =
          moves.emplace_back(TimeStep(spaces), nb::cast<int>(move.attr("action"))).step;
      read_view(move.attr("view"), step);
      step.action_vector = nb::cast<std::vector<float>>(move.attr("control"));
    }
    episodes.push_back(episode_from(moves, std::ssize(episodes), spaces, spec, settings.search,
                                    settings.reward_offset()));
  }
  return episodes;
}

template <class T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void truncated_normal(const std::vector<Vector<const double>>& columns, const Vector<double>& draws,
                      uint64_t seed) {
  const auto column = [&](size_t i) { return std::span(columns.at(i).data(), columns[i].size()); };
  const nb::gil_scoped_release released;
  draw_truncated_normals({column(0), column(1), column(2), column(3)}, {}, seed,
                         {draws.data(), draws.size()});
}

/// Trains as a muzero._training.Request says, and reports progress through its methods.
void train_agent(nb::handle request, StopSignal& stop) {
  Recipe recipe{field<std::string>(request, "preset"), field<std::string>(request, "env"),
                field<std::vector<std::string>>(request, "overrides"),
                opener_from(request.attr("open"))};
  TrainOptions options{.out = field<std::string>(request, "out"),
                       .resume = field<bool>(request, "resume"),
                       .init_from = field<std::string>(request, "init_from"),
                       .seconds = field<std::optional<double>>(request, "time"),
                       .env_steps = field<std::optional<int64_t>>(request, "env_steps"),
                       .until_return = field<std::optional<double>>(request, "until"),
                       .stop = &stop};
  if (options.out.empty()) options.out = default_folder(recipe, std::nullopt, options.resume);
  if (options.resume && RunFolder::holds_run(options.out)) recipe.continues = options.out;
  recipe.init_from = options.init_from;
  recipe.seconds = options.seconds;
  recipe.stop = &stop;
  request.attr("out") = options.out.string();
  const auto evaluation_name = field<std::string>(request, "eval_env");
  const PythonOpener open_evaluation = opener_from(request.attr("open_for_evaluation"));

  const auto callback_for = [request](const char* method) {
    return [request, method](const std::string& text) {
      const nb::gil_scoped_acquire gil;
      request.attr(method)(text);
    };
  };
  const nb::gil_scoped_release released;
  auto [settings, source] = prepare(recipe, callback_for("on_inferred"));
  options.episodes = logged_episodes(request, settings, source.spaces);
  make_room_for_logged_steps(recipe, steps_in(options.episodes), settings);
  if (!evaluation_name.empty()) {
    EnvSettings other = settings.env;
    other.name = evaluation_name;
    options.evaluation_source = open_environment(other, open_evaluation);
  }
  const std::optional<int64_t> total_steps = last_step(settings, options);
  Stopwatch since_shown;
  options.on_notice = callback_for("on_notice");
  options.on_progress = [&](int64_t steps, const Scalars& metrics) {
    if (since_shown.seconds() < 0.25) return;
    since_shown = {};
    callback_for("on_progress")(progress_text(steps, total_steps, metrics));
  };
  options.on_metrics = [&](int64_t steps, const Scalars& metrics) {
    const nb::gil_scoped_acquire gil;
    request.attr("on_metrics")(metrics_dict(steps, metrics));
  };
  callback_for("say")(time_table(train(settings, source, options)));
}

/// Raises the original exception of the user's environment again, with its traceback.
void translate_environment_error(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const EnvironmentError& error) {
    try {
      std::rethrow_if_nested(error);
    } catch (nb::python_error& original) {
      original.restore();
      return;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the outer message has it
    }
    PyErr_SetString(static_cast<PyObject*>(type), error.what());
  }
}

int run_command(std::vector<std::string> words, nb::object open) {
  const PythonOpener python = opener_from(std::move(open));
  const nb::gil_scoped_release released;
  const int status = cli::run_command(std::move(words), python);
  std::cout.flush();
  return status;
}

}  // namespace

NB_MODULE(_engine, module) {  // NOLINT(performance-unnecessary-value-param)
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  const nb::exception<InputError> input_error(module, "InputError",
                                              nb::make_tuple(error, nb::handle(PyExc_ValueError)));
  const nb::exception<EnvironmentError> fault(module, "EnvironmentFault", error);
  const nb::exception<SingleInstance> single_instance(module, "SingleInstance", input_error);
  const nb::exception<Cancelled> cancelled(module, "Cancelled", error);
  nb::register_exception_translator(translate_environment_error, fault.ptr());

  module.attr("version") = std::string(engine_version());
  nb::class_<StopSignal>(module, "StopSignal")
      .def(nb::init<double>())
      .def("interrupt", &StopSignal::interrupt)
      .def("cancel_in", &StopSignal::cancel_in)
      .def("check", &StopSignal::check);
  module.def("command_stop_signal", cli::stop_signal, nb::rv_policy::reference);
  module.def("train", train_agent);
  module.def("truncated_normal", truncated_normal);
  module.def("run_command", run_command);
  register_torch_backend();
  bind_maze(module);
  bind_agent(module);
  bind_search(module);
}

}  // namespace muzero::python
