#include <nanobind/ndarray.h>

#include <iostream>

#include "bindings.h"
#include "cli/arguments.h"
#include "cli/python_features.h"
#include "cli/signals.h"
#include "core/caller.h"
#include "core/system.h"
#include "run/recipe.h"
#include "simd/truncated_normal.h"

namespace muzero::python {
namespace {

template <class T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void truncated_normal(const std::vector<Vector<const double>>& columns, const Vector<double>& draws,
                      uint64_t seed) {
  const auto column = [&](size_t i) { return std::span(columns.at(i).data(), columns[i].size()); };
  const nb::gil_scoped_release released;
  draw_truncated_normals({column(0), column(1), column(2), column(3)}, {}, seed,
                         {draws.data(), draws.size()});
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

std::string run_sweep(const std::string& request) {
  return call_python([&] {
    return nb::cast<std::string>(nb::module_::import_("muzero._sweep").attr("run")(request));
  });
}

int run_command(const std::vector<std::string>& words, nb::object open) {
  const PythonOpener python = opener_from(std::move(open));
  const nb::gil_scoped_release released;
  const int status = cli::run_command(words, python);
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
  error.attr("__doc__") = "The base of muzero's errors, and a failure such as a run that diverged.";
  input_error.attr("__doc__") = "Bad settings, arguments or files. It is a `ValueError` too.";
  fault.attr("__doc__") = "An environment did not keep to its own spaces, or its worker died.";
  nb::register_exception_translator(translate_environment_error, fault.ptr());

  set_caller(Caller::python);
  module.def("option_name", [](const std::string& command, const std::string& python) {
    return std::string(format_as(OptionName{command, python}));
  });
  module.attr("version") = std::string(engine_version());
  module.attr("MOST_PLAYERS") = kMostPlayers;
  nb::class_<StopSignal>(module, "StopSignal")
      .def(nb::init<double>())
      .def("interrupt", &StopSignal::interrupt)
      .def("interrupted", &StopSignal::interrupted)
      .def("cancel_in", &StopSignal::cancel_in)
      .def("check", &StopSignal::check);
  module.def("command_stop_signal", cli::stop_signal, nb::rv_policy::reference);
  module.def("truncated_normal", truncated_normal);
  module.def("run_command", run_command);
  module.def("given_settings", [](const std::string& preset, const std::string& env,
                                  const std::vector<std::string>& overrides) {
    return to_toml(given_settings({preset, env, overrides}));
  });
  module.def("write_atomically", [](const Path& path, const nb::bytes& bytes) {
    write_atomically(path, {bytes.c_str(), bytes.size()});
  });
  module.def("usable_memory", usable_memory);
  cli::set_python_features({open_episodes, episode_file, run_sweep});
  register_torch_backend();
  register_emulator();
  bind_fast_encoder(module);
  bind_maze(module);
  bind_training(module);
  bind_agent(module);
  bind_search(module);
}

}  // namespace muzero::python
