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
  return concat(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>)",
                without_markup(printable(title), false), "</title>\n<style>\n", asset("style"),
                R"(</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">)",
                without_markup(json, true), "</script>\n<script>\n", code, "</script>\n");
}

}  // namespace muzero
