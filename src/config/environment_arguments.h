#pragma once

// env.args holds keyword arguments of any name and type, so it is kept as an inline TOML table.

#include <string>

#include "config/toml_library.h"

namespace muzero {

/// Merges a table into `arguments`, replacing those of the same name. An empty table clears them.
void merge_arguments(const toml::node& table, const std::string& what, std::string& arguments);

/// Sets one argument from the text of a command line. Dots in `name` lead into nested tables.
void assign_argument(const std::string& name, const std::string& text, const std::string& what,
                     std::string& arguments);

}  // namespace muzero
