#include "cli/trace_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <iostream>

#include "cluster/shared_state.h"
#include "core/files.h"
#include "core/text.h"
#include "muzero/error.h"

namespace muzero::cli {
namespace {

void require_writable(const std::string& file) {
  // The folder may be the run's own, which does not exist yet.
  Path folder = std::filesystem::absolute(file).parent_path();
  while (!std::filesystem::exists(folder)) folder = folder.parent_path();
  if (std::filesystem::is_directory(file) || !std::filesystem::is_directory(folder) ||
      access(folder.c_str(), W_OK) != 0) {
    throw InputError(fmt::format("--trace cannot write {}", file));
  }
}

}  // namespace

TraceFile::TraceFile(TraceArguments arguments, Transport* job)
    : arguments_(std::move(arguments)), job_(job) {
  if (arguments_.file.empty()) return;
  if (job == nullptr || job->rank() == 0) require_writable(arguments_.file);
  phases_.emplace();
  timeline_.emplace(arguments_.layers ? Detail::layers : Detail::phases, arguments_.max_slices);
}

TraceFile::~TraceFile() {
  try {
    if (job_ == nullptr && timeline_ && phases_->seconds() != PhaseSeconds()) write();
  } catch (const std::exception& error) {
    std::cerr << "warning: " << error.what() << '\n';
  }
}

void TraceFile::write() {
  const int rank = job_ != nullptr ? job_->rank() : 0;
  const std::string process_name = job_ != nullptr ? fmt::format("rank {}", rank) : "muzero";
  std::string events = timeline_ ? timeline_->events(rank + 1, process_name) : "";
  if (job_ != nullptr) {
    PerWorker<std::string> parts(*job_, Tag::trace);
    parts.set(events, true);
    if (rank == 0) events = join(parts.all(true), "");
  }
  if (!timeline_ || rank > 0) return;
  const double dropped = timeline_->seconds_dropped();
  timeline_.reset();
  std::filesystem::create_directories(std::filesystem::absolute(arguments_.file).parent_path());
  File file(arguments_.file, O_WRONLY | O_CREAT | O_TRUNC);
  file.write("{\"traceEvents\":[\n");
  file.write(std::string_view(events).substr(0, events.rfind(',')));
  file.write("\n]}\n");
  if (dropped > 0)
    std::cerr << fmt::format(
        "warning: the trace leaves out its first {:.1f} s; --trace-limit keeps more\n", dropped);
}

}  // namespace muzero::cli
