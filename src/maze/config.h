#pragma once

#include "maze/generate.h"

namespace muzero::maze {

// maze-dataset's `cfg`, which is kept as JSON so that keys we do not know survive.

inline const std::string kTag = "__muutils_format__";
inline const std::string kOldTag = "__format__";

struct Plan {
  Carving carving;
  EndpointRules rules;
  int64_t count;
  uint64_t seed;
};

/// Refuses parameters that the generator does not take, or that are out of range.
Plan plan_from(const std::string& config);

/// With all that maze-dataset 1.4.2 needs to load it, and the true count.
std::string completed_config(const std::string& config, size_t count);
std::string with_filter(const std::string& config, const std::string& name,
                        const std::string& arguments);

}  // namespace muzero::maze
