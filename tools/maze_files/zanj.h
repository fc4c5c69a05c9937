#pragma once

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
  bool old_tag = false;
};

/// `notices` is told of anything that the members do not keep as it was.
Members serialize(const Dataset& dataset, const SaveOptions& options,
                  std::vector<std::string>& notices);
Dataset deserialize(const Members& members);

/// Returns the notices.
std::vector<std::string> save(const Dataset& dataset, const Path& path, const SaveOptions& options);
Dataset read(const Path& path);

/// Text with one key's name changed wherever it stands.
std::string with_key_renamed(std::string text, const std::string& from, const std::string& to);

}  // namespace muzero::maze
