#include "core/table.h"

#include <algorithm>

#include "core/text.h"

namespace muzero {

std::string format_table(const Table& table) {
  std::vector<size_t> widths(table[0].size());
  for (const std::vector<std::string>& row : table) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : table) {
    for (size_t i = 0; i + 1 < row.size(); ++i)
      text.append(widths[i] - row[i].size(), ' ').append(row[i]).append("  ");
    text += printable(row.back()) + '\n';
  }
  return text;
}

std::string csv_field(const std::string& text) {
  const std::string safe = printable(text);
  const size_t first = safe.find_first_not_of(' ');
  const bool looks_like_formula =
      first != std::string::npos &&
      std::string_view("=+-@").find(safe[first]) != std::string_view::npos;
  std::string field = looks_like_formula ? "\"'" : "\"";
  for (const char character : safe) field.append(character == '"' ? 2 : 1, character);
  return field + '"';
}

}  // namespace muzero
