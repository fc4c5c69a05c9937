#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/stop_signal.h"
#include "env/registry.h"
#include "search/search.h"

namespace muzero::python {

namespace nb = nanobind;

/// A reference to a Python object that any thread may release.
using Shared = std::shared_ptr<nb::object>;
Shared share(nb::object object);

/// `open` takes a name and a number of workers, and returns a muzero._sources.Source.
PythonOpener opener_from(nb::object open);
EnvironmentSource source_from(nb::object source);
/// Fills a time step from a muzero._views.View.
void read_view(const nb::object& view, TimeStep& step);
nb::dict describe_spaces(const Spaces& spaces);

nb::bytes as_bytes(std::string_view bytes);
/// Rows of action, visits, q, root_value, policy and samples, as bytes.
nb::tuple pack_results(std::span<const SearchResult> results);

void register_torch_backend();
void register_emulator();
void bind_fast_encoder(nb::module_& module);
void bind_maze(nb::module_& module);
void bind_training(nb::module_& module);
void bind_agent(nb::module_& module);
void bind_search(nb::module_& module);

}  // namespace muzero::python
