#pragma once

// What the operating system knows of this process and its machine. Every call that only Linux has
// is in system.cc. Elsewhere these functions give their fallbacks.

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

/// The arguments of a process's command line, or none if they are unknown.
std::vector<std::string> arguments_of(int process);
/// A process's environment as NAME=VALUE, or nothing if that is unknown.
std::vector<std::string> variables_of(int process);
/// The parent of a process, or 0 if it is unknown.
int parent_of(int process);

/// Where the engine's own library lies.
std::filesystem::path library_folder();

}  // namespace muzero
