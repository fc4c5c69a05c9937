#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/files.h"
#include "replay/replay.h"

namespace muzero {

using Notify = std::function<void(const std::string&)>;

/// A run's last two checkpoints. Each is a file of what changes and the replay chunks that it
/// needs, all checksummed, and exists once the manifest names it.
class Checkpoints {
 public:
  explicit Checkpoints(Path folder);

  /// Writes the replay's new chunks and `state`, and removes what no checkpoint needs any more.
  void save(Replay& replay, std::string_view state);

  /// Gives the replay the chunks of the latest checkpoint that is whole, and returns its state.
  /// Nothing if there has been no checkpoint.
  std::optional<std::string> load(Replay& replay, const Notify& notify);

 private:
  struct Generation {
    int64_t state = 0;
    std::string state_sha256;
    std::map<int64_t, std::string> chunk_sha256s;
  };

  Path file_of(const char* kind, int64_t number) const;
  void read_manifest();
  void write_manifest() const;
  /// What is wrong with the first damaged file, or nothing.
  std::string damage_in(const Generation& generation) const;
  void remove_unused_files() const;

  Path folder_;
  std::vector<Generation> generations_;  // latest first
  int64_t next_number_ = 1;
};

}  // namespace muzero
