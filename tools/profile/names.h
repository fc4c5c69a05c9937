#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace muzero::profile {

/// The file, line and name that identify a function in pstats. A name that is not of the form
/// `file:line(function)` has the file "~".
struct Location {
  std::string file;
  int64_t line = 0;
  std::string function;

  static Location of(std::string_view name);
  /// The name as pstats prints it.
  std::string name() const;
  bool built_in() const { return file == "~" || file.empty(); }
  /// The file's name without its folders. It is "<cell>" for every notebook cell.
  std::string base_name() const;
  std::string package() const;
  /// "built in", "installed package", "standard library", "notebook" or "own code".
  std::string category() const;
};

/// Whether the whole text matches the pattern, in which * stands for anything. Case is ignored.
bool matches_pattern(std::string_view text, std::string_view pattern);
/// Whether some part of the text matches the pattern.
bool contains_pattern(std::string_view text, std::string_view pattern);

/// Whether this is the function or slice in which PyTorch or TensorFlow fetches the next batch.
bool is_data_loader(std::string_view name);

}  // namespace muzero::profile
