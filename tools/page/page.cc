#include "page/page.h"

#include <map>

#include "core/text.h"

namespace muzero {
namespace {

std::string_view asset(std::string_view name) {
  static const std::map<std::string_view, std::string_view> all{
#include "assets.inc"
  };
  return all.at(name);
}

/// No markup can open without a "<".
std::string without_markup(const std::string& text, bool in_json) {
  std::string safe;
  for (const char letter : text) {
    if (letter == '<') {
      safe += in_json ? "\\u003c" : "&lt;";
    } else if (letter == '&' && !in_json) {
      safe += "&amp;";
    } else {
      safe += letter;
    }
  }
  return safe;
}

}  // namespace

std::string offline_page(const std::string& title, const std::string& json,
                         const std::vector<std::string>& scripts) {
  std::string code(asset("shared"));
  for (const std::string& name : scripts) code += asset(name);
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" "
      "content=\"width=device-width, initial-scale=1\">\n<meta "
      "http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
      "style-src 'unsafe-inline'; script-src "
      "'unsafe-inline'\">\n<title>{}</title>\n<style>\n{}</style>\n<body>\n<noscript>This page "
      "needs JavaScript.</noscript>\n<script type=\"application/json\" "
      "id=\"data\">{}</script>\n<script>\n{}</script>\n",
      without_markup(printable(title), false), asset("style"), without_markup(json, true), code);
}

}  // namespace muzero
