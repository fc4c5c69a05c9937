#pragma once

#include "maze/generate.h"

namespace muzero::maze {

// A dataset's config is maze-dataset's `cfg`. It is kept as JSON text so that unknown keys survive.

/// The JSON key that names a serialised object's type, and the key that older files use for it.
inline const std::string kFormatKey = "__muutils_format__";
inline const std::string kOldFormatKey = "__format__";

/// The parts of a config that say which mazes to generate.
struct DatasetSpec {
  GeneratorOptions options;
  EndpointRules rules;
  int64_t count;
  uint64_t seed;
};

/// Parses a config. Throws if a parameter is out of range or the generator does not take it.
DatasetSpec parse_dataset_spec(const std::string& config);

/// The config with every key that maze-dataset 1.4.2 needs to load it, and `count` as `n_mazes`.
std::string completed_config(const std::string& config, size_t count);
/// The config with a filter appended to `applied_filters`. `arguments` is a JSON object.
std::string with_filter(const std::string& config, const std::string& name,
                        const std::string& arguments);

}  // namespace muzero::maze
