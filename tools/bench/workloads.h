#pragma once

#include "config/settings.h"

namespace muzero {

/// Settings and spaces to measure. Every benchmark treats a built-in workload and a user's alike.
struct Workload {
  Settings settings;
  /// Given where the workload is defined without its environment.
  std::optional<Spaces> spaces;
};

/// `mlp`, `notebook`, a preset or a settings file. The learner has an `mlp` of its own.
Workload load_workload(const std::string& name, bool for_learner);

/// `yolov2` or a network file. Nothing for any other name, or for a settings file.
std::optional<GraphFile> load_graph_file(const std::string& name);

}  // namespace muzero
