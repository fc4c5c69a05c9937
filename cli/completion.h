#pragma once

#include <CLI/CLI.hpp>

namespace muzero::cli {

/// The scripts run the program with this word, and then the words typed so far.
inline constexpr std::string_view kCompleteWord = "__complete";

std::string completion_script(const std::string& shell);

/// What the last word could become. With none, the shell offers files.
std::vector<std::string> completions(const CLI::App& app, const std::vector<std::string>& words);

}  // namespace muzero::cli
