#pragma once

#include <variant>

#include "config/settings.h"

namespace muzero {

/// An enumeration's value and its names, in order.
struct Choice {
  uint8_t* index;
  std::vector<std::string> names;
};

/// Text that must be one of the names in a registry.
struct Name {
  std::string* value;
  std::vector<std::string> names;
};

/// A table whose keys are the user's to choose, as inline TOML.
struct Arguments {
  std::string* table;
};

struct Range {
  double low = 0;
  double high = 0;
};

/// One setting, bound to its place in a Settings.
struct Field {
  std::string key;
  std::variant<bool*, int*, int64_t*, double*, std::string*, std::vector<double>*, Layers*, Choice,
               Name, Arguments>
      value;
  Range range;
  const char* help;
};

/// Every setting, with its key, range and help text, bound to `settings`.
std::vector<Field> fields_of(Settings& settings);

/// Checks what no single field can: that the settings agree with each other.
void check_consistency(const Settings& settings);

}  // namespace muzero
