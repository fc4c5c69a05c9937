#include "cli/core_binding.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <map>
#include <set>
#include <thread>

#include "core/bytes.h"
#include "core/system.h"
#include "core/text.h"

namespace muzero::cli {
namespace {

constexpr const char* kRankVariable = "OMPI_COMM_WORLD_RANK";

bool any_starts_with(const std::vector<std::string>& entries, std::string_view start) {
  return std::ranges::any_of(entries,
                             [&](const std::string& entry) { return entry.starts_with(start); });
}

/// The process id of mpirun, or of its daemon on this machine, or 0 if neither started this
/// process. Wrapper scripts in between are skipped: they have this rank's binding and its rank
/// variable.
int launcher_pid() {
  if (std::getenv(kRankVariable) == nullptr) return 0;
  int process = getppid();
  while (process > 0 && any_starts_with(variables_of(process), fmt::format("{}=", kRankVariable)))
    process = parent_of(process);
  return process;
}

/// Whether mpirun's command line lists cores, or leaves the choice to another program.
bool user_chose_the_cores() {
  constexpr std::array kCoreChoosingArguments{
      "--cpu-set", "--cpu-list", "pe-list=", "PE-LIST=", "--rankfile",
      "rankfile:", "taskset",    "numactl",  "none" /* of --bind-to */};
  const std::vector<std::string> arguments = arguments_of(launcher_pid());
  return std::ranges::any_of(kCoreChoosingArguments,
                             [&](const char* word) { return any_starts_with(arguments, word); });
}

std::string machine_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// The totals over the ranks on one machine.
struct Machine {
  std::set<int> bound_to;
  int cores = 0;
  int threads = 0;
};

}  // namespace

int cores_for_job() {
  // The launcher's own affinity mask is how `taskset` or a scheduler limits a whole job.
  const int process = launcher_pid();
  const size_t allowed = process > 0 ? allowed_cores(process).size() : 0;
  return within_core_quota(
      static_cast<int>(allowed > 0 ? allowed : std::thread::hardware_concurrency()));
}

void warn_of_core_binding(Job* job, int threads) {
  ByteWriter own_report;
  // srun binds a task to the cores that the user asked for, so only mpirun's binding is reported.
  own_report(machine_name(), allowed_cores(), launcher_pid() > 0 ? cores_for_job() : 0, threads);
  if (job != nullptr && job->rank() > 0) {
    job->send(0, Tag::greeting, own_report.bytes());
    return;
  }
  std::map<std::string, Machine> machines;
  for (int rank = 0; rank < (job != nullptr ? job->size() : 1); ++rank) {
    const std::string message = rank == 0 ? own_report.bytes() : job->receive(rank, Tag::greeting);
    ByteReader reader(message);
    Machine& machine = machines[reader.next<std::string>()];
    for (const int core : reader.next<std::vector<int>>()) machine.bound_to.insert(core);
    reader(machine.cores, threads);
    machine.threads += threads > 0 ? threads : machine.cores;
  }
  const auto restricted = std::ranges::find_if(machines, [](const auto& entry) {
    const auto& [bound_to, cores, wanted] = entry.second;
    return !bound_to.empty() && std::ssize(bound_to) < std::min(cores, wanted);
  });
  if (restricted == machines.end() || user_chose_the_cores()) return;
  const auto& [name, machine] = *restricted;
  std::cerr << fmt::format(
      "warning: mpirun has bound this job to {} of the {} cores on {}: start it with mpirun "
      "--bind-to none to use the rest\n",
      machine.bound_to.size(), machine.cores, name);
}

}  // namespace muzero::cli
