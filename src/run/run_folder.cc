#include "run/run_folder.h"

#include <fcntl.h>

#include <algorithm>

#include "core/caller.h"
#include "core/text.h"
#include "metrics/metrics_file.h"

namespace muzero {
namespace {

constexpr const char* kSettings = "config.toml";
constexpr const char* kEvents = "events.out.tfevents.muzero";
constexpr const char* kCheckpoints = "checkpoints";
/// Users delete logs but not this file, so it also marks a run that has no checkpoint yet.
constexpr const char* kLock = "muzero.lock";
constexpr int kAppending = O_WRONLY | O_CREAT | O_APPEND;

Path created(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw InputError(fmt::format("cannot create {}: {}", path.string(), error.message()));
  return path;
}

/// Whether there is a file with bytes in it, or a folder with more than the lock.
bool has_contents(const Path& path) {
  std::error_code absent;
  if (!std::filesystem::is_directory(path, absent))
    return !std::filesystem::is_empty(path, absent) && !absent;
  return std::ranges::any_of(std::filesystem::directory_iterator(path, absent),
                             [](const auto& entry) { return entry.path().filename() != kLock; });
}

/// Truncates a log to its checkpoint. A shortened log may end within a record, and what a resume
/// then added may lie before the stored size, so the contents decide where to cut.
template <class SizeThrough>
void rewind(File& log, const Path& path, uint64_t stored_size, int64_t last_step,
            const SizeThrough& size_through, const Notify& notify) {
  const std::string bytes = read_file(path);
  if (bytes.size() < stored_size)
    notify(path.string() + " was deleted or shortened, so its curves will have a gap");
  log.truncate(size_through(std::string_view(bytes).substr(0, stored_size), last_step));
}

}  // namespace

RunFolder::RunFolder(const Path& path, bool resuming)
    : path_(created(path)),
      lock_(created(path / kCheckpoints) / kLock, kAppending),
      metrics_(path / kMetricsFile, kAppending),
      events_(path / kEvents, kAppending) {
  // Earlier versions lock only the metrics.
  if (!lock_.try_lock() || !metrics_.try_lock())
    throw InputError(fmt::format("another muzero is training in {}", path.string()));
  // Another trainer may have started and finished here since the folder was first checked.
  if (!resuming) require_unused(path);
}

bool RunFolder::holds_run(const Path& path) {
  // Anyone may have a config.toml, so there must also be a file that only a run has.
  return std::filesystem::exists(path / kSettings) &&
         (std::filesystem::exists(path / kCheckpoints / kLock) ||
          std::filesystem::exists(path / kEvents) || Checkpoints::exist_in(path / kCheckpoints));
}

void RunFolder::require_unused(const Path& path) {
  if (holds_run(path)) {
    throw InputError(
        fmt::format("{} already holds a run: add {} to continue it, or name another {}",
                    path.string(), kResumeOption, kOutOption));
  }
  // A start that was cut off before it wrote its settings has played nothing.
  std::error_code no_log;
  if (std::filesystem::file_size(path / kEvents, no_log) == 0 &&
      std::filesystem::file_size(path / kMetricsFile, no_log) == 0)
    return;
  for (const char* name : {kSettings, kMetricsFile, kEvents, kChangesFile, kCheckpoints,
                           "latest.safetensors", "best.safetensors"}) {
    if (!has_contents(path / name)) continue;
    throw InputError(fmt::format("a run in {} would overwrite its {}: name another {}",
                                 path.string(), name, kOutOption));
  }
}

Settings RunFolder::stored_settings(const Path& path) {
  if (!std::filesystem::exists(path / kSettings))
    throw InputError(fmt::format("{} is not a run: it has no {}", path.string(), kSettings));
  return load_settings((path / kSettings).string());
}

void RunFolder::write_settings(const Settings& settings) {
  write_atomically(path_ / kSettings, to_toml(settings));
}

void RunFolder::log(int64_t env_steps, const Scalars& metrics) {
  metrics_.write(metrics_line(env_steps, metrics));
  if (events_.size() == 0) events_.write(events_header());
  events_.write(scalars_event(env_steps, metrics));
}

LogSizes RunFolder::sync_logs() {
  metrics_.sync();
  events_.sync();
  return {metrics_.size(), events_.size()};
}

void RunFolder::rewind_logs(const LogSizes& sizes, int64_t last_step, const Notify& notify) {
  rewind(metrics_, path_ / kMetricsFile, sizes.metrics, last_step, metrics_size_through, notify);
  rewind(events_, path_ / kEvents, sizes.events, last_step, events_size_through, notify);
}

}  // namespace muzero
