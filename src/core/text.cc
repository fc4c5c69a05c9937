#include "core/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <locale>
#include <numeric>

namespace muzero {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j - 1]));
      const size_t replaced = diagonal + (same ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

struct ThousandsGrouping : std::numpunct<char> {
  std::string do_grouping() const override { return "\3"; }
};

std::string_view last_part(std::string_view key) { return key.substr(key.rfind('.') + 1); }

/// Such as "lr" for "learning_rate".
std::string initials(std::string_view name) {
  std::string letters;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i == 0 || name[i - 1] == '_') letters += name[i];
  }
  return letters;
}

}  // namespace

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(kSpace) + 1));
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& choices) {
  constexpr size_t kMaxComparedLength = 100;
  constexpr size_t kMaxListed = 16;
  typed = typed.substr(0, kMaxComparedLength);
  const std::string* nearest = nullptr;
  size_t best_distance = kMaxComparedLength;
  for (const std::string& choice : choices) {
    // The right name in the wrong section is a near miss too.
    size_t distance = std::min(edit_distance(typed, choice),
                               1 + edit_distance(last_part(typed), last_part(choice)));
    if (last_part(typed).size() > 1 && last_part(typed) == initials(last_part(choice)))
      distance = 1;
    if (distance < best_distance) {
      best_distance = distance;
      nearest = &choice;
    }
  }
  const bool near = best_distance <= std::max<size_t>(2, typed.size() / 3);
  if (nearest != nullptr && near) return fmt::format("did you mean '{}'?", *nearest);
  if (nearest != nullptr && choices.size() > kMaxListed)
    return fmt::format("the nearest is '{}'", *nearest);
  return "the choices are " + join(choices);
}

std::string with_commas(double count) {
  return fmt::format(std::locale(std::locale::classic(), new ThousandsGrouping), "{:.0Lf}", count);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string readable_bytes(double bytes) {
  constexpr std::array kUnits{"B", "kB", "MB", "GB", "TB"};
  size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.{}f} {}", bytes, unit > 0 && bytes < 100 ? 1 : 0, kUnits[unit]);
}

std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool parsed_all = error == std::errc() && end == text.data() + text.size();
  return parsed_all && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::string exact(double value) {
  std::array<char, 32> buffer{};
  char* end =
      std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, std::chars_format::general)
          .ptr;
  return {buffer.data(), end};
}

}  // namespace muzero
