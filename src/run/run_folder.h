#pragma once

#include "config/settings.h"
#include "metrics/tensorboard.h"
#include "run/checkpoints.h"

namespace muzero {

inline constexpr const char* kChangesFile = "changes.jsonl";

/// A run's folder, locked against a second trainer, with its logs open.
class RunFolder {
 public:
  RunFolder(const Path& path, bool resuming);

  /// Whether the folder holds a run, even one whose logs have been deleted.
  static bool holds_run(const Path& path);
  /// Throws if starting a run in `path` would overwrite anything.
  static void require_unused(const Path& path);
  static Settings stored_settings(const Path& path);

  const Path& path() const { return path_; }
  void write_settings(const Settings& settings);
  void log(int64_t env_steps, const Scalars& metrics);
  LogSizes sync_logs();
  /// Drops what was logged after a checkpoint, whose latest line was at `last_step`.
  void rewind_logs(const LogSizes& sizes, int64_t last_step, const Notify& notify);

 private:
  Path path_;
  File lock_;
  File metrics_;
  File events_;
};

}  // namespace muzero
