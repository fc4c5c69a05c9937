#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "config/settings.h"
#include "core/stop_signal.h"
#include "env/episode_log.h"
#include "search/search.h"

namespace muzero::python {

namespace nb = nanobind;

/// A reference to a Python object that any thread may release.
using Shared = std::shared_ptr<nb::object>;
Shared share(nb::object object);

/// Makes a call with the GIL held. Python errors that the engine handles become C++ exceptions.
template <class Call>
auto call_python(const Call& call) {
  const nb::gil_scoped_acquire gil;
  try {
    return call();
  } catch (const nb::python_error& error) {
    const nb::module_ engine = nb::module_::import_("muzero._engine");
    if (error.matches(engine.attr("Cancelled"))) throw Cancelled();
    if (error.matches(engine.attr("SingleInstance")))
      throw SingleInstance(nb::str(error.value()).c_str());
    if (error.matches(engine.attr("InputError"))) throw InputError(nb::str(error.value()).c_str());
    throw;
  }
}

/// Like `call_python`, for many calls in a row. Threads take turns on a mutex of their own: NumPy
/// releases the GIL within a step, and a thread waiting for the GIL would take it every time.
void call_python_in_turn(const std::function<void()>& calls);

/// Seeds are passed on to libraries that accept only 31 bits.
inline uint64_t short_seed(uint64_t seed) { return seed >> 33; }

/// `open` takes env.name, env.workers and env.args, and returns a muzero._sources.Source.
PythonOpener opener_from(nb::object open);
/// `description` is a muzero._spiel.SpielGame.
EnvironmentSource spiel_source(const nb::object& description);
/// The described game, in the position of a pyspiel.State.
std::unique_ptr<Game> spiel_game_at(const nb::object& description, const nb::object& state);
/// A copy of a Python game: a state that a muzero._simulator.Simulator steps, and its time step.
std::unique_ptr<Game> python_game_copy(Shared simulator, std::shared_ptr<const Spaces> spaces,
                                       nb::object state, TimeStep current);
/// The spaces that a Python object describes with the attributes of a muzero._sources.Source.
Spaces spaces_from(const nb::object& source);
decltype(EnvironmentSource::tables) tables_of(const nb::object& source);
/// Fills a time step from a muzero._views.View.
void read_view(const nb::object& view, TimeStep& step);
nb::dict describe_spaces(const Spaces& spaces);

/// `given` is a muzero._episode_logs.EpisodeLog, or None for a null result.
std::shared_ptr<const EpisodeLog> episode_log_from(nb::object given);
// These two are described in cli/python_features.h.
std::shared_ptr<const EpisodeLog> open_episodes(const std::string& name);
std::string episode_file(std::span<const LoggedEpisode> episodes, const Spaces& spaces,
                         const Settings& settings);

nb::bytes as_bytes(std::string_view bytes);
/// The fields of a muzero._search.PackedResults, each with a row for every result.
nb::tuple pack_results(std::span<const SearchResult> results);

void register_torch_backend();
void register_emulator();
void bind_fast_encoder(nb::module_& module);
void bind_maze(nb::module_& module);
void bind_training(nb::module_& module);
void bind_agent(nb::module_& module);
void bind_search(nb::module_& module);

}  // namespace muzero::python
