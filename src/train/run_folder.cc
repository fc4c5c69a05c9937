#include "train/run_folder.h"

#include <fcntl.h>

#include "core/text.h"
#include "train/metrics_file.h"

namespace muzero {
namespace {

constexpr const char* kSettings = "config.toml";
constexpr const char* kEvents = "events.out.tfevents.muzero";
constexpr int kAppending = O_WRONLY | O_CREAT | O_APPEND;

Path created(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw InputError(concat("cannot create ", path.string(), ": ", error.message()));
  return path;
}

}  // namespace

RunFolder::RunFolder(const Path& path, bool resuming)
    : path_(created(path)),
      metrics_(path / kMetricsFile, kAppending),
      events_(path / kEvents, kAppending) {
  if (!metrics_.try_lock())
    throw InputError(concat("another muzero is training in ", path.string()));
  // One may have come and gone since the folder was first looked at.
  if (!resuming) require_unused(path);
}

bool RunFolder::holds_run(const Path& path) {
  return std::filesystem::exists(path / kSettings) && std::filesystem::exists(path / kEvents);
}

void RunFolder::require_unused(const Path& path) {
  if (holds_run(path)) {
    throw InputError(concat(
        path.string(), " already holds a run: add --resume to continue it, or name another --out"));
  }
  // A start that was cut off before it wrote its settings has played nothing.
  std::error_code no_metrics;
  if (std::filesystem::exists(path / kEvents) &&
      std::filesystem::file_size(path / kMetricsFile, no_metrics) == 0)
    return;
  for (const char* name :
       {kSettings, kMetricsFile, "checkpoints", "latest.safetensors", "best.safetensors"}) {
    std::error_code absent;
    if (std::filesystem::is_empty(path / name, absent) || absent) continue;
    throw InputError(
        concat("a run in ", path.string(), " would overwrite its ", name, ": name another --out"));
  }
}

Settings RunFolder::stored_settings(const Path& path) {
  if (!std::filesystem::exists(path / kSettings))
    throw InputError(concat(path.string(), " is not a run: it has no ", kSettings));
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

void RunFolder::rewind_logs(const LogSizes& sizes) {
  metrics_.truncate(std::min(sizes.metrics, metrics_.size()));
  events_.truncate(std::min(sizes.events, events_.size()));
}

}  // namespace muzero
