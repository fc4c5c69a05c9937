#pragma once

#include "maze/dataset.h"

namespace muzero::maze {

/// Applies one of maze-dataset's filters. `arguments` is JSON: an object of named arguments, or a
/// list of positional ones.
Dataset filtered(const Dataset& dataset, const std::string& name, const std::string& arguments);

/// Counts how often each value of each key occurs in the mazes' `generation_meta`. The result is
/// the JSON for `generation_metadata_collected`.
std::string metadata_histograms(const Dataset& dataset);

}  // namespace muzero::maze
