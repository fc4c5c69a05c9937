#pragma once

#include <string>
#include <string_view>

namespace muzero {

std::string_view engine_version();

/// The cores that this process may use, within its affinity mask and its container's quota.
int usable_cores();

/// The machine's memory in bytes, or its container's limit if that is less.
double usable_memory();

/// What this process holds now, or at most has held where the system does not tell.
double resident_bytes();

bool has_module(const std::string& name);

/// Loads the module `name` from beside the engine's library, and returns its `muzero_module`
/// object. `package` is what to install where the module was left out of the build.
const void* load_module(const std::string& name, std::string_view package);

}  // namespace muzero
