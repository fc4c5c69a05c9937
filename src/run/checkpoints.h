#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/files.h"
#include "run/run_state.h"

namespace muzero {

using Notify = std::function<void(const std::string&)>;

/// A run's last two checkpoints. Each is a state file and the replay chunks that it needs, all
/// checksummed. A checkpoint exists once the manifest names it.
class Checkpoints {
 public:
  /// The game's number of `players` is needed to read format 1.
  Checkpoints(Path folder, int players);

  /// Whether the folder has a manifest of ours, or its copy.
  static bool exist_in(const Path& folder);

  /// No file has this number, or a higher one.
  int64_t next_number() const { return next_number_; }
  void add_chunk(int64_t id, std::string_view bytes);
  /// Makes a checkpoint of `state` and the chunks that it names, and removes the files that no
  /// checkpoint needs any more.
  void save(const RunState& state);
  /// Loads the latest undamaged checkpoint. Returns nothing if none was ever made.
  std::optional<RunState> load(const Notify& notify);
  /// A chunk's bytes in the current format, whichever format it is stored in.
  std::string chunk(int64_t id) const;

 private:
  /// One checkpoint in the manifest. `state` is the number of its state file.
  struct Generation {
    int64_t state = 0;
    std::string state_sha256;
    std::map<int64_t, std::string> chunk_sha256s;
  };

  Path file_of(const char* kind, int64_t number) const;
  void read_manifest(const Path& path);
  void read_either_manifest(const Notify& notify);
  void write_manifest() const;
  /// What is wrong with the first damaged file, or nothing.
  std::string find_damage(const Generation& generation) const;
  void remove_unused_files() const;

  Path folder_;
  int players_;
  std::vector<Generation> generations_;           // latest first
  std::map<int64_t, std::string> chunk_sha256s_;  // of the latest, and of those added since
  int64_t next_number_ = 1;
  /// A resumed run keeps its old chunks, so the files with lower numbers than this are of format 1.
  int64_t format_2_from_ = 0;
};

}  // namespace muzero
