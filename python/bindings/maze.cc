#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "bindings.h"
#include "core/bytes.h"
#include "core/system.h"
#include "core/text.h"
#include "maze/config.h"
#include "maze/drawing.h"
#include "maze_files/filters.h"
#include "maze_files/zanj.h"

namespace muzero::python {
namespace {

using maze::Cell;
using maze::Dataset;

/// A dataset that is encoded but not compressed, so that benchmarks can time that step alone.
struct SerializedMazes {
  maze::Members members;
};

/// The Python caller has already checked that the arrays' sizes agree.
Dataset from_arrays(const std::string& config, int grid, const nb::bytes& passages,
                    const nb::bytes& cells, const std::vector<size_t>& lengths) {
  maze::check_grid(grid);
  Dataset dataset{.grid = grid, .config = maze::completed_config(config, lengths.size())};
  maze::Walls walls{grid, static_cast<const uint8_t*>(passages.data())};
  const auto* next = static_cast<const Cell*>(cells.data());
  for (const size_t length : lengths) {
    const std::string problem =
        maze::problem_with_walls(walls) + maze::problem_with_path(walls, {next, length});
    if (!problem.empty()) throw InputError(fmt::format("maze {}: {}", dataset.size(), problem));
    dataset.add(walls, {next, length});
    walls.passages += walls.size();
    next += length;
  }
  return dataset;
}

std::vector<std::string> draw_with_path(const Dataset& dataset, size_t index,
                                        const nb::bytes& path) {
  const std::span cells(static_cast<const Cell*>(path.data()), path.size() / sizeof(Cell));
  const std::string problem =
      cells.empty() ? "" : maze::problem_with_path(dataset.walls(index), cells);
  if (!problem.empty()) throw InputError("this path does not fit the maze: " + problem);
  return maze::draw(dataset.walls(index), cells, dataset.solution(index).back());
}

}  // namespace

void bind_maze(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::class_<SerializedMazes>(module, "SerializedMazes")
      .def("load", [](const SerializedMazes& given) { return maze::deserialize(given.members); });
  nb::class_<Dataset>(module, "Mazes")
      .def_static(
          "generate",
          [](const std::string& config, bool held_out, int threads) {
            ThreadPool pool(threads > 0 ? threads : usable_cores());
            return maze::generate(config, held_out, pool);
          },
          without_gil)
      .def_static("read", maze::read, without_gil)
      .def_static("from_arrays", from_arrays)
      .def_ro("grid", &Dataset::grid)
      .def_ro("config", &Dataset::config)
      .def("__len__", &Dataset::size)
      .def("passages", [](const Dataset& dataset) { return as_bytes(bytes_of(dataset.passages)); })
      .def("cells",
           [](const Dataset& dataset) { return as_bytes(bytes_of(dataset.solution_cells)); })
      .def("ends", [](const Dataset& dataset) { return as_bytes(bytes_of(dataset.solution_ends)); })
      .def("info", maze::info_json, without_gil)
      .def("filtered", maze::filtered, without_gil)
      .def("draw", draw_with_path)
      .def("pixels",
           [](const Dataset& dataset, size_t index, const nb::bytes& path) {
             return as_bytes(
                 bytes_of(maze::to_picture(draw_with_path(dataset, index, path), 1).rgb));
           })
      .def("serialize",
           [](const Dataset& dataset, const std::string& form) {
             std::vector<std::string> warnings;
             return SerializedMazes{maze::serialize(dataset, {form}, warnings)};
           })
      .def(
          "save",
          [](const Dataset& dataset, const Path& path, const std::string& form,
             const std::string& arrays,
             bool old_tag) { return maze::save(dataset, path, {form, arrays, old_tag}); },
          without_gil);
}

}  // namespace muzero::python
