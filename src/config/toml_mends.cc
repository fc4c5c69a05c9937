#include "config/toml_mends.h"

#include <ranges>
#include <regex>

#include "core/text.h"

namespace muzero {

std::vector<std::string> mends_of(std::string_view line) {
  constexpr size_t kLongestLine = 300;  // std::regex recurses
  // Each builds on those before it, so a line may have several faults.
  static const std::vector<std::pair<const char*, const char*>> kRewrites{
      {"“|”|„|‘|’", "\""},
      {"−|–", "-"},
      {R"((^|\s)(//|;))", "$1#"},
      {R"(^([\w.]+)\s*(?::=?|==)\s*)", "$1 = "},
      {R"(^([\w.]+)\s+([^=\s]))", "$1 = $2"},
      {R"(^\[([\w.]+)$)", "[$1]"},
      {R"([,;]\s*$)", ""},
      {R"(= *(?:True|TRUE|yes|on)\b)", "= true"},
      {R"(= *(?:False|FALSE|no|off)\b)", "= false"},
      {R"((= *-?[1-9]\d{0,2})[, '](\d{3})[, '](\d{3})\b)", "$1_$2_$3"},
      {R"((= *-?[1-9]\d{0,2})[, '](\d{3})\b)", "$1_$2"},
      {R"((= *-?\d+),(\d+))", "$1.$2"},
      {R"(([=\[,] *-?)\.(\d))", "$010.$2"},
      {R"((\d)\.(?!\d))", "$1.0"},
      {R"((= *[\d.]+) ?[kK]\b)", "$1e3"},
      {R"((= *[\d.]+) ?M\b)", "$1e6"},
      {R"((= *)\((.*)\))", "$1[$2]"},
      {R"re("([^"]*\\[^"]*)")re", "'$1'"},
      {R"((= *"[^"]*)$)", "$1\""},
      {R"((= *)(?!true\b|false\b)([A-Za-z/~][^\s,}#]*))", "$1\"$2\""},
  };
  std::vector<std::string> mends;
  if (line.size() > kLongestLine) return mends;
  std::string text = trimmed(line);
  static const std::vector<std::regex> patterns = [] {
    const auto texts = std::views::keys(kRewrites);
    return std::vector<std::regex>(texts.begin(), texts.end());
  }();
  for (size_t i = 0; i < patterns.size(); ++i) {
    std::string mended = std::regex_replace(text, patterns[i], kRewrites[i].second);
    if (mended != text) mends.push_back(text = std::move(mended));
  }
  return mends;
}

}  // namespace muzero
