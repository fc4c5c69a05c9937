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

/// Escapes text for HTML, or for JSON inside a script element. No markup can open without a "<".
std::string escape_markup(const std::string& text, bool in_json) {
  std::string safe;
  for (const char character : text) {
    if (character == '<') {
      safe += in_json ? "\\u003c" : "&lt;";
    } else if (character == '&' && !in_json) {
      safe += "&amp;";
    } else {
      safe += character;
    }
  }
  return safe;
}

constexpr std::string_view kPageTemplate = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>
{style}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{data}</script>
<script>
{code}</script>
)";
constexpr std::string_view kContentSecurityPolicy =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

}  // namespace

std::string offline_page(const std::string& title, const std::string& json,
                         const std::vector<std::string>& scripts) {
  std::string code(asset("shared"));
  for (const std::string& name : scripts) code += asset(name);
  return fmt::format(kPageTemplate, fmt::arg("policy", kContentSecurityPolicy),
                     fmt::arg("title", escape_markup(printable(title), false)),
                     fmt::arg("style", asset("style")), fmt::arg("data", escape_markup(json, true)),
                     fmt::arg("code", code));
}

}  // namespace muzero
