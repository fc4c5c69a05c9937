#pragma once

#include <string>
#include <vector>

namespace muzero {

/// A page that loads nothing from anywhere. It runs the named scripts of assets/, after the shared
/// one, and they find `json` in the constant DATA.
std::string offline_page(const std::string& title, const std::string& json,
                         const std::vector<std::string>& scripts);

}  // namespace muzero
