#include "config/presets.h"

#include <algorithm>
#include <vector>

namespace muzero {

std::span<const Preset> presets() {
  static const std::vector<Preset> all = [] {
    std::vector<Preset> embedded{
#include "presets.inc"
    };
    std::ranges::sort(embedded, {}, &Preset::name);
    return embedded;
  }();
  return all;
}

const Preset* find_preset(std::string_view name, std::span<const Preset> among) {
  const auto found = std::ranges::find(among, name, &Preset::name);
  return found != among.end() ? &*found : nullptr;
}

}  // namespace muzero
