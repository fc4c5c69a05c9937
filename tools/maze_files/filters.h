#pragma once

#include "maze/dataset.h"

namespace muzero::maze {

/// One of maze-dataset's filters. `arguments` is a JSON object by name, or a list in order.
Dataset filtered(const Dataset& dataset, const std::string& name, const std::string& arguments);

/// How often each value stands in the mazes' own metadata, as JSON.
std::string histograms_of_meta(const Dataset& dataset);

}  // namespace muzero::maze
