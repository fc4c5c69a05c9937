#pragma once

#include "config/settings.h"

namespace muzero {

/// Settings and spaces to measure. Every benchmark treats a built-in workload and a user's alike.
struct Workload {
  Settings settings;
  /// Set for a built-in workload, which is measured without opening its environment.
  std::optional<Spaces> spaces;
};

/// Loads `mlp`, `notebook`, `efficientzero`, a preset or a settings file. The learner's benchmark
/// has an `mlp` of its own.
Workload load_workload(const std::string& name, bool for_learner);

/// Loads `yolov2` or a network file. Returns nothing for any other name, or for a settings file.
std::optional<GraphFile> load_graph_file(const std::string& name);

}  // namespace muzero
