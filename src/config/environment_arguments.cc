#include "config/environment_arguments.h"

#include <algorithm>
#include <sstream>

#include "config/toml_values.h"
#include "core/text.h"

namespace muzero {
namespace {

toml::table arguments_table(const std::string& arguments) {
  return *parse_toml("args = " + arguments, "env.args")["args"].as_table();
}

std::string inline_text(const toml::node& node) {
  std::ostringstream out;
  out << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string arguments_text(toml::table table) {
  table.is_inline(true);
  return inline_text(table);
}

/// Returns a table with the one key "value". A word needs no quotes. Text that is not TOML but
/// looks like a number, a list or None is refused, since the environment would silently get a
/// string.
toml::table parse_argument(const std::string& text, const std::string& what) {
  if (text == "True" || text == "False") return toml::table{{"value", text == "True"}};
  const std::optional<double> number = parse_number(text);
  try {
    toml::table table = parse_toml("value = " + text, what);
    const toml::node& value = table.at("value");
    if (table.size() == 1 && !value.is_date() && !value.is_time() && !value.is_date_time())
      return table;
  } catch (const InputError&) {
    if (number && text.find('.') != std::string::npos) return toml::table{{"value", *number}};
    if (number || text == "None" || text.find_first_of("([{\"'") == 0) {
      throw InputError(
          fmt::format("{} cannot be {}: give a number, true or false, a [list], a {{key = value}} "
                      "table, or text in quotes",
                      what, printable(text)));
    }
  }
  return toml::table{{"value", text}};
}

}  // namespace

void merge_arguments(const toml::node& table, const std::string& what, std::string& arguments) {
  if (!table.is_table())
    throw InputError(what + " must be a table: set each argument as env.args.NAME");
  toml::table merged = table.as_table()->empty() ? toml::table() : arguments_table(arguments);
  for (const auto& [name, value] : *table.as_table()) merged.insert_or_assign(name, value);
  arguments = arguments_text(std::move(merged));
}

void assign_argument(const std::string& name, const std::string& text, const std::string& what,
                     std::string& arguments) {
  constexpr int kMaxNesting = 16;
  if (name.empty() || name.starts_with('.') || name.ends_with('.') ||
      std::ranges::count(name, '.') > kMaxNesting)
    throw InputError(what + " does not name an argument: write env.args.NAME");
  toml::table all = arguments_table(arguments);
  toml::table* table = &all;
  std::string rest = name;
  for (size_t dot = rest.find('.'); dot != std::string::npos; dot = rest.find('.')) {
    const std::string key = rest.substr(0, dot);
    if (table->get_as<toml::table>(key) == nullptr) table->insert_or_assign(key, toml::table());
    table = table->get_as<toml::table>(key);
    rest.erase(0, dot + 1);
  }
  table->insert_or_assign(rest, parse_argument(text, what).at("value"));
  arguments = arguments_text(std::move(all));
}

std::vector<std::pair<std::string, std::string>> argument_texts(const EnvSettings& env) {
  std::vector<std::pair<std::string, std::string>> texts;
  for (const toml::table table = arguments_table(env.args); const auto& [name, value] : table)
    texts.emplace_back(fmt::format("{}{}", kArgumentPrefix, name.str()), inline_text(value));
  return texts;
}

}  // namespace muzero
