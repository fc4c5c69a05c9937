#pragma once

#include <string>
#include <vector>

namespace muzero {

/// Builds a self-contained HTML page. It runs assets/shared.js and then the named scripts from
/// assets/, which find `json` in the constant DATA.
std::string offline_page(const std::string& title, const std::string& json,
                         const std::vector<std::string>& scripts);

}  // namespace muzero
