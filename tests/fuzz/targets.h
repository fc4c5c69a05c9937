#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace muzero {

/// `read` may throw an Error at bad input. Anything else that it does not survive is a fault.
struct FuzzTarget {
  const char* name;
  void (*read)(std::string_view bytes);
  /// Good inputs, to start from.
  std::vector<std::string> (*examples)();

  /// Whether the input was taken.
  bool try_on(std::string_view bytes) const;
};

const std::vector<FuzzTarget>& fuzz_targets();

}  // namespace muzero
