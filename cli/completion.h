#pragma once

#include <CLI/CLI.hpp>

namespace muzero::cli {

/// The completion scripts run the program with this argument, followed by the words typed so far.
inline constexpr std::string_view kCompleteWord = "__complete";

/// The script that sets up tab completion in "bash", "zsh" or "fish".
std::string completion_script(const std::string& shell);

/// The possible completions of the last word. If there are none, the shell offers file names.
std::vector<std::string> completions(const CLI::App& app, const std::vector<std::string>& words);

}  // namespace muzero::cli
