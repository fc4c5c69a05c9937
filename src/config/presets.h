#pragma once

#include <span>
#include <string_view>

namespace muzero {

/// A TOML file built into the program.
struct Preset {
  std::string_view name;
  std::string_view text;

  /// The text of the comment on its first line.
  std::string_view summary() const { return text.substr(2, text.find('\n') - 2); }
};

std::span<const Preset> presets();
/// Returns null if no preset has that name.
const Preset* find_preset(std::string_view name, std::span<const Preset> among = presets());

}  // namespace muzero
