#include "cli/completion.h"

#include "config/presets.h"
#include "config/settings.h"

namespace muzero::cli {
namespace {

constexpr const char* kBashCompletion = R"sh(_muzero() {
  COMPREPLY=($("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
  if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -o default -F _muzero muzero
)sh";

constexpr const char* kZshCompletion = R"sh(_muzero() {
  local -a found=(${(f)"$("${words[1]}" __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  (( $#found )) || { _files; return }
  compadd -S '' -- ${(M)found:#*=}
  compadd -- ${found:#*=}
}
compdef _muzero muzero
)sh";

constexpr const char* kFishCompletion = R"sh(function __muzero_complete
  set -l words (commandline -opc)
  set -l last (commandline -ct)
  $words[1] __complete $words[2..] "$last" 2>/dev/null
end
complete -c muzero -a '(__muzero_complete)'
)sh";

std::vector<std::string> suggested_option_values(const CLI::Option& option) {
  std::vector<std::string> values;
  const std::string name = option.get_name();
  if (name == "--set" || name == "--over" || name == "--group-by") {
    for (const auto& [key, value] : setting_texts({}))
      values.push_back(name == "--group-by" ? key : key + "=");
  }
  if (name.starts_with("PRESET") || name == "--net") {
    for (const Preset& preset : presets()) values.emplace_back(preset.name);
  }
  if (name == "--net") values.insert(values.end(), {"mlp", "notebook", "efficientzero", "yolov2"});
  if (name == "--opponent") values = {"random", "perfect", "mcts:100", "self"};
  if (name == "--weights") values = {"latest", "best"};
  if (name == "--device") values = {"cpu", "cuda"};
  // CLI11 shows a set of choices as "TEXT:{one,other}".
  const std::string type = option.get_type_name();
  if (const size_t brace = type.find('{'); brace != std::string::npos && type.ends_with('}'))
    values = CLI::detail::split(type.substr(brace + 1, type.size() - brace - 2), ',');
  return values;
}

}  // namespace

std::string completion_script(const std::string& shell) {
  if (shell == "bash") return kBashCompletion;
  if (shell == "zsh") return kZshCompletion;
  return kFishCompletion;
}

std::vector<std::string> completions(const CLI::App& app, const std::vector<std::string>& words) {
  const CLI::App* command = &app;
  const CLI::Option* option_awaiting_value = nullptr;
  bool has_positional = false;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (std::exchange(option_awaiting_value, nullptr) != nullptr) continue;
    if (const CLI::App* subcommand = command->get_subcommand_no_throw(words[i])) {
      command = subcommand;
    } else if (!words[i].starts_with('-')) {
      has_positional = true;
    } else if (const CLI::Option* option = command->get_option_no_throw(words[i]);
               option != nullptr && option->get_items_expected_max() > 0) {
      option_awaiting_value = option;
    }
  }
  const std::string typed = words.empty() ? "" : words.back();
  std::vector<std::string> found;
  if (option_awaiting_value != nullptr) {
    found = suggested_option_values(*option_awaiting_value);
  } else {
    for (const CLI::App* subcommand : command->get_subcommands({}))
      found.push_back(subcommand->get_name());
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_positional() && !has_positional)
        std::ranges::copy(suggested_option_values(*option), std::back_inserter(found));
      for (const std::string& name : option->get_lnames()) {
        if (typed.starts_with('-') && !option->get_group().empty()) found.push_back("--" + name);
      }
    }
  }
  std::erase_if(found, [&](const std::string& word) { return !word.starts_with(typed); });
  return found;
}

}  // namespace muzero::cli
