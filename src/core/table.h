#pragma once

#include <string>
#include <vector>

namespace muzero {

using Table = std::vector<std::vector<std::string>>;

/// For a terminal. All columns but the last are set to the right.
std::string aligned(const Table& table);

/// A CSV field that no spreadsheet takes for a formula.
std::string csv_text(const std::string& text);

}  // namespace muzero
