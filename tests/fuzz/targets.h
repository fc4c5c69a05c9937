#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace muzero {

/// A file reader to fuzz. `read` may throw an Error at bad input; any other exception or a crash is
/// a bug.
struct FuzzTarget {
  const char* name;
  void (*read)(std::string_view bytes);
  /// Returns the inputs that fuzzing starts from.
  std::vector<std::string> (*examples)();

  /// Whether the reader accepted the input.
  bool try_on(std::string_view bytes) const;
};

const std::vector<FuzzTarget>& fuzz_targets();

}  // namespace muzero
