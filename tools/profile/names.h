#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace muzero::profile {

/// A function as pstats keys it. Whatever is not `file:line(function)` has the file "~".
struct Location {
  std::string file;
  int64_t line = 0;
  std::string function;

  static Location of(std::string_view name);
  /// As pstats prints it.
  std::string name() const;
  bool built_in() const { return file == "~" || file.empty(); }
  /// The file without its folders. All notebook cells have the same.
  std::string base_name() const;
  std::string package() const;
  /// "built in", "installed package", "standard library", "notebook" or "own code".
  std::string category() const;
};

/// Whether the whole text fits the pattern, in which * stands for anything. Case is ignored.
bool fits(std::string_view text, std::string_view pattern);
bool mentions(std::string_view text, std::string_view pattern);

/// Whether this is the function or slice in which PyTorch or TensorFlow fetches the next batch.
bool is_data_loader(std::string_view name);

}  // namespace muzero::profile
