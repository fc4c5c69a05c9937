#pragma once

#include <string>
#include <vector>

namespace muzero {

using Table = std::vector<std::vector<std::string>>;

/// Formats a table for a terminal. All columns but the last are right-aligned.
std::string format_table(const Table& table);

/// Quotes text as a CSV field that no spreadsheet treats as a formula.
std::string csv_field(const std::string& text);

}  // namespace muzero
