#pragma once

// Reads and writes maze-dataset's .zanj files, which are zip archives of JSON and NumPy arrays.

#include "core/files.h"
#include "maze/dataset.h"
#include "maze_files/archive.h"

namespace muzero::maze {

inline const std::string kRootMember = "__zanj__.json";
inline const std::string kMetaMember = "__zanj_meta__.json";

struct SaveOptions {
  /// "auto", "full", "minimal" or "minimal_soln_cat".
  std::string form = "auto";
  /// "auto", "list", "b64", "hex" or "external".
  std::string arrays = "auto";
  /// Writes the older format key, which maze-dataset 1.1.0 and earlier need.
  bool old_tag = false;
};

/// Encodes a dataset as the members of a .zanj. `warnings` receives a warning for anything that is
/// lost or changed.
Members serialize(const Dataset& dataset, const SaveOptions& options,
                  std::vector<std::string>& warnings);
/// Decodes the members of a .zanj, and validates every maze.
Dataset deserialize(const Members& members);

/// Writes a .zanj file, and returns the warnings from serialize().
std::vector<std::string> save(const Dataset& dataset, const Path& path, const SaveOptions& options);
Dataset read(const Path& path);

/// Renames every occurrence of a key in JSON text.
std::string with_key_renamed(std::string text, const std::string& from, const std::string& to);

}  // namespace muzero::maze
