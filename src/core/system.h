#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace muzero {

std::string_view engine_version();

/// The numbers of the cores in a process's affinity mask; 0 is this process. None if unknown.
std::vector<int> allowed_cores(int process = 0);

/// That many cores, or the container's quota if that is less.
int within_core_quota(int cores);

/// The cores that this process may use, within its affinity mask and its container's quota.
int usable_cores();

/// The machine's memory in bytes, or its container's limit if that is less.
double usable_memory();

/// What this process holds now, or at most has held where the system does not tell.
double resident_bytes();

/// Where the engine's own library lies.
std::filesystem::path library_folder();

/// Loads the module `name` from beside the engine's library, and returns its `muzero_module`
/// object. `package` is what to install where the module was left out of the build.
const void* load_module(const std::string& name, std::string_view package);

}  // namespace muzero
