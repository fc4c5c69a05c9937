#include "core/system.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

#include "core/files.h"
#include "core/text.h"

namespace muzero {
namespace {

std::vector<std::string> entries_of(int process, const char* name) {
  std::ifstream file(fmt::format("/proc/{}/{}", process, name));
  std::vector<std::string> entries;
  for (std::string entry; std::getline(file, entry, '\0');) entries.push_back(entry);
  return entries;
}

}  // namespace

std::string_view engine_version() { return MUZERO_VERSION; }

std::vector<int> allowed_cores([[maybe_unused]] int process) {
  std::vector<int> cores;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(process, sizeof allowed, &allowed) != 0) return cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
#endif
  return cores;
}

int within_core_quota(int cores) {
  double quota = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) {
    cores = std::min(cores, static_cast<int>(std::ceil(quota / period)));
  }
  return std::max(cores, 1);
}

int usable_cores() {
  const size_t allowed = allowed_cores().size();
  return within_core_quota(
      static_cast<int>(allowed > 0 ? allowed : std::thread::hardware_concurrency()));
}

double usable_memory() {
  const double installed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGE_SIZE));
  double limit = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(installed, limit)
                                                             : installed;
}

double resident_bytes() {
  double mapped_pages = 0;
  double pages = 0;
  if (std::ifstream("/proc/self/statm") >> mapped_pages >> pages)
    return pages * static_cast<double>(sysconf(_SC_PAGE_SIZE));
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss);  // macOS counts it in bytes
}

std::vector<std::string> arguments_of(int process) { return entries_of(process, "cmdline"); }

std::vector<std::string> variables_of(int process) { return entries_of(process, "environ"); }

int parent_of(int process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(line.find(':') + 1));
  }
  return 0;
}

Path library_folder() {
  static const char kInsideThisLibrary = 0;
  Dl_info engine{};
  dladdr(&kInsideThisLibrary, &engine);
  return Path(engine.dli_fname).parent_path();
}

}  // namespace muzero
