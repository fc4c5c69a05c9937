#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace muzero {

std::string_view engine_version();

/// The cores in a process's affinity mask, or none if that is unknown. Process 0 is this one.
std::vector<int> allowed_cores(int process = 0);

/// Limits a number of cores to the container's CPU quota.
int within_core_quota(int cores);

/// The cores that this process may use, within its affinity mask and its container's quota.
int usable_cores();

/// The machine's memory in bytes, or its container's limit if that is less.
double usable_memory();

/// This process's resident memory, or its peak on systems that report only that.
double resident_bytes();

/// Where the engine's own library lies.
std::filesystem::path library_folder();

/// Loads the module `name` from beside the engine's library, and returns its `muzero_module`
/// object. `package` is what to install where the module was left out of the build.
const void* load_module(const std::string& name, std::string_view package);

}  // namespace muzero
