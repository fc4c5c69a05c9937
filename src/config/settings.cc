#include "config/settings.h"

#include <algorithm>

#include "config/environment_arguments.h"
#include "config/presets.h"
#include "config/toml_values.h"
#include "core/caller.h"
#include "core/system.h"
#include "core/text.h"

namespace muzero {
namespace {

constexpr int kFormat = 1;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

Field find_field(const std::vector<Field>& fields, const std::string& key,
                 const std::string& place) {
  const auto found = std::ranges::find(fields, key, &Field::key);
  if (found != fields.end()) return *found;
  std::vector<std::string> keys(fields.size());
  std::ranges::transform(fields, keys.begin(), &Field::key);
  throw InputError(
      fmt::format("{}: there is no setting '{}'; {}", place, key, suggestion(key, keys)));
}

void read_field(const Field& field, const toml::node& node, const std::string& place) {
  const std::string what = place + ": " + field.key;
  std::visit(
      Overloaded{
          [&](bool* value) { *value = read_flag(node, what); },
          [&](int* value) { *value = static_cast<int>(read_count(node, what, field.range)); },
          [&](int64_t* value) { *value = read_count(node, what, field.range); },
          [&](double* value) { *value = read_number(node, what, field.range); },
          [&](std::string* value) { *value = read_text(node, what); },
          [&](Layers* value) { *value = read_layers(node, what); },
          [&](const Choice& choice) { *choice.index = read_choice(node, what, choice.names); },
          [&](const Name& name) { *name.value = name.names[read_choice(node, what, name.names)]; },
          [&](const Arguments& arguments) { merge_arguments(node, what, *arguments.table); },
          [&](std::vector<double>* values) {
            values->clear();
            for (const toml::node& item : read_list(node, what, "[0.5, 1]")) {
              values->push_back(read_number(item, what, field.range));
            }
          }},
      field.value);
}

std::string value_as_toml(const Field& field) {
  return std::visit(
      Overloaded{[](const bool* value) { return std::string(*value ? "true" : "false"); },
                 [](const int* value) { return fmt::to_string(*value); },
                 [](const int64_t* value) { return fmt::to_string(*value); },
                 [](const double* value) { return exact(*value); },
                 [](const std::string* value) { return toml_string(*value); },
                 [](const Layers* value) { return toml_layers(*value); },
                 [](const Choice& choice) { return toml_string(choice.names[*choice.index]); },
                 [](const Name& name) { return toml_string(*name.value); },
                 [](const Arguments& arguments) { return *arguments.table; },
                 [](const std::vector<double>* values) {
                   std::vector<std::string> items(values->size());
                   std::ranges::transform(*values, items.begin(), exact);
                   constexpr size_t kPerLine = 8;
                   for (size_t i = kPerLine; i < items.size(); i += kPerLine)
                     items[i].insert(0, "\n  ");
                   return "[" + join(items) + "]";
                 }},
      field.value);
}

std::string allowed_values(const Field& field) {
  if (const auto* choice = std::get_if<Choice>(&field.value)) return join(choice->names);
  if (const auto* name = std::get_if<Name>(&field.value)) return join(name->names);
  if (std::holds_alternative<bool*>(field.value)) return "true, false";
  if (std::holds_alternative<std::string*>(field.value)) return "text";
  if (std::holds_alternative<Arguments>(field.value)) return "table";
  if (std::holds_alternative<Layers*>(field.value)) return "[layers](networks.md)";
  return (std::holds_alternative<std::vector<double>*>(field.value) ? "list, each " : "") +
         range_text(field.range);
}

/// `place` starts any error message. It is the line that named the file, or is empty.
std::string read_settings_file(const Path& path, const std::string& place) {
  if (std::error_code unreachable; std::filesystem::is_directory(path, unreachable))
    throw InputError(
        fmt::format("{}{} is a folder, not a preset or a TOML file", place, path.string()));
  try {
    return read_text_file(path, kLargestSettingsFile);
  } catch (const InputError& error) {
    throw InputError(place + error.what());
  }
}

/// Reads settings over what is already there, following `extends` first.
class Reader {
 public:
  explicit Reader(Settings& settings, PresetEdition edition = PresetEdition::current)
      : settings_(settings), fields_(fields_of(settings)), edition_(edition) {}

  void read_source(const std::string& name, const Path& folder, const std::string& place) {
    constexpr int kLongestChain = 16;
    if (++depth_ > kLongestChain)
      throw InputError(place + "these files extend each other in a circle");
    const bool is_first = edition_ == PresetEdition::first;
    if (const Preset* preset = find_preset(is_first ? successor_of_first_edition(name) : name)) {
      read(preset->text, "preset " + name, {});
      if (is_first) read(first_edition_of(name), "preset " + name, {});
      return;
    }
    const Path path = folder / name;
    std::error_code unreachable;
    if (path.extension() != ".toml" && !std::filesystem::exists(path, unreachable)) {
      std::vector<std::string> names;
      for (const Preset& preset : presets()) names.emplace_back(preset.name);
      throw InputError(fmt::format("{}there is no preset or file '{}'; {}", place, name,
                                   suggestion(name, names)));
    }
    read(read_settings_file(path, place), path.string(), path.parent_path());
  }

  void read(std::string_view text, const std::string& origin, const Path& folder) {
    toml::table table = parse_toml(text, origin);
    const toml::node* format = table.get("format");
    if (format != nullptr &&
        read_count(*format, place_of(*format, origin) + ": format", {1, 1e9}) > kFormat) {
      throw InputError(origin + " was written by a later muzero: upgrade to read it");
    }
    if (const toml::node* base = table.get("extends")) {
      const std::string place = place_of(*base, origin) + ": ";
      const std::string name = read_text(*base, place + "extends");
      if (trimmed(name).empty())
        throw InputError(place + "extends is empty: name a preset or a file, or remove the line");
      read_source(name, folder, place + "extends: ");
    }
    const bool from_first_release =
        table.contains("version") && !table.at_path("optimizer.warmup_from");
    for (const char* key : {"format", "version", "extends"}) table.erase(key);
    for (const auto& [section, node] : table) {
      const std::string name(section.str());
      if (!node.is_table()) {
        const std::string place = place_of(node, origin);
        if (name == "extend")
          throw InputError(place + ": there is no setting 'extend'; did you mean 'extends'?");
        read_field(find_field(fields_, name, place), node, place);
        continue;
      }
      for (const auto& [key, value] : *node.as_table()) {
        const std::string place = place_of(value, origin);
        read_field(find_field(fields_, fmt::format("{}.{}", name, key.str()), place), value, place);
      }
    }
    if (from_first_release) keep_first_release_meaning(settings_);
  }

 private:
  Settings& settings_;
  std::vector<Field> fields_;
  PresetEdition edition_;
  int depth_ = 0;
};

bool starts_with_any(const std::string& key, const std::vector<std::string>& starts) {
  return std::ranges::any_of(starts,
                             [&](const std::string& start) { return key.starts_with(start); });
}

/// On a command line text needs no quotes, so whatever is not TOML counts as text.
toml::table parse_value(const Field& field, const std::string& text) {
  const bool wants_text = std::holds_alternative<std::string*>(field.value) ||
                          std::holds_alternative<Choice>(field.value) ||
                          std::holds_alternative<Name>(field.value);
  if (wants_text && !text.starts_with('"') && !text.starts_with('\''))
    return toml::table{{"value", text}};
  try {
    toml::table table = parse_toml((text.starts_with('.') ? "value = 0" : "value = ") + text,
                                   fmt::format("{} {}", kSettingsOption, field.key));
    if (table.size() == 1 && (!wants_text || table.get("value")->is_string())) return table;
  } catch (const InputError&) {
    if (!wants_text && text.starts_with('[')) throw;
  }
  return toml::table{{"value", text}};
}

}  // namespace

Settings load_settings(const std::string& preset_or_path, Settings settings,
                       PresetEdition edition) {
  Reader(settings, edition).read_source(preset_or_path, {}, "");
  check_consistency(settings);
  return settings;
}

Settings parse_settings(std::string_view text, const std::string& origin) {
  // A weights file from elsewhere must not get to read this machine's files.
  if (parse_toml(text, origin).contains("extends"))
    throw InputError(origin + ": stored settings cannot extend others");
  Settings settings;
  Reader(settings).read(text, origin, {});
  check_consistency(settings);
  return settings;
}

void override_settings(Settings& settings, const std::vector<std::string>& assignments) {
  const std::vector<Field> fields = fields_of(settings);
  const std::string place = fmt::to_string(kSettingsOption);
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos)
      throw InputError(fmt::format("{} takes key=value, and got '{}'", place, assignment));
    const std::string key = trimmed(assignment.substr(0, equals));
    const std::string text = trimmed(assignment.substr(equals + 1));
    if (key.starts_with(kArgumentPrefix)) {
      assign_argument(key.substr(kArgumentPrefix.size()), text, fmt::format("{}: {}", place, key),
                      settings.env.args);
      continue;
    }
    const Field field = find_field(fields, key, place);
    read_field(field, *parse_value(field, text).get("value"), place);
  }
  check_consistency(settings);
}

std::vector<std::pair<std::string, std::string>> setting_texts(Settings settings) {
  std::vector<std::pair<std::string, std::string>> texts;
  for (const Field& field : fields_of(settings))
    texts.emplace_back(field.key, value_as_toml(field));
  return texts;
}

std::string to_toml(const Settings& settings) {
  std::string text =
      fmt::format("format = {}\nversion = {}\n", kFormat, toml_string(engine_version()));
  std::string section;
  for (const auto& [key, value] : setting_texts(settings)) {
    const size_t dot = key.find('.');
    if (key.substr(0, dot) != section) {
      section = key.substr(0, dot);
      text += "\n[" + section + "]\n";
    }
    text += fmt::format("{} = {}\n", key.substr(dot + 1), value);
  }
  return text;
}

std::vector<std::string> differences(const Settings& a, const Settings& b) {
  const auto first = setting_texts(a);
  const auto second = setting_texts(b);
  std::vector<std::string> keys;
  for (size_t i = 0; i < first.size(); ++i) {
    if (first[i] != second[i]) keys.push_back(first[i].first);
  }
  return keys;
}

std::vector<std::string> network_differences(const Settings& a, const Settings& b) {
  std::vector<std::string> keys = differences(a, b);
  std::erase_if(keys, [](const std::string& key) { return !key.starts_with("network."); });
  return keys;
}

std::vector<std::string> ignored_environment_options(const EnvSettings& env) {
  std::vector<std::string> read{"name", "max_steps", "workers", "rom_dir"};
  if (EnvironmentName(env.name).in_python()) read.emplace_back("args");
  if (const EnvironmentType* type = EnvironmentName(env.name).type; type != nullptr)
    read.insert(read.end(), type->options.begin(), type->options.end());
  std::vector<std::string> keys = differences({.env = env}, {});
  std::erase_if(keys, [&](const std::string& key) {
    return std::ranges::count(read, key.substr(key.find('.') + 1)) > 0;
  });
  return keys;
}

std::vector<std::string> learning_differences(const Settings& a, const Settings& b) {
  std::vector<std::string> ignored{
      "train.threads",    "train.device", "train.precision", "train.backend", "actor.backend",
      "actor.cuda_graph", "env.rom_dir",  "env.workers",     "cluster.",      "eval.",
      "metrics.",         "checkpoint.",  "train.cuda_graph"};
  // The name of the user's own environment has a path in it, and the file may have moved.
  if (EnvironmentName(a.env.name).runs_code && EnvironmentName(b.env.name).runs_code)
    ignored.emplace_back("env.name");
  std::vector<std::string> keys = differences(a, b);
  std::erase_if(keys, [&](const std::string& key) { return starts_with_any(key, ignored); });
  return keys;
}

std::vector<std::string> resume_conflicts(const Settings& wanted, const Settings& stored) {
  // These give the stored observations, weights, values, policies and optimiser state their
  // meaning. Another seed would be another run.
  const std::vector<std::string> fixed{"env.",
                                       "network.",
                                       "train.discount",
                                       "train.reward_offset",
                                       "train.offset_steps",
                                       "search.samples",
                                       "optimizer.name",
                                       "train.seed"};
  std::vector<std::string> keys = learning_differences(wanted, stored);
  std::erase_if(keys, [&](const std::string& key) {
    // A run on logged episodes may not have known its environment.
    if (key.starts_with("env.") && stored.env.name.empty()) return true;
    return key == "env.max_steps" || !starts_with_any(key, fixed);
  });
  return keys;
}

std::string settings_reference() {
  Settings defaults;
  std::string text =
      "# Settings\n\nGenerated by `muzero list --settings`. [Training](training.md) explains how "
      "to give them.\n";
  std::string section;
  for (const Field& field : fields_of(defaults)) {
    const std::string field_section = field.key.substr(0, field.key.find('.'));
    if (field_section != section) {
      section = field_section;
      text += "\n## " + section + "\n\n| Key | Default | Values | Meaning |\n|---|---|---|---|\n";
    }
    text += fmt::format("| `{}` | `{}` | {} | {} |\n", field.key, value_as_toml(field),
                        allowed_values(field), field.help);
  }
  return text;
}

std::optional<GraphFile> parse_graph_file(std::string_view text, const std::string& origin) {
  const toml::table table = parse_toml(text, origin);
  const toml::node* input = table.get("input");
  const toml::node* layers = table.get("layers");
  if (input == nullptr && layers == nullptr) return std::nullopt;
  if (input == nullptr || layers == nullptr || table.size() != 2) {
    throw InputError(origin + ": a network file has the two keys 'input' and 'layers'");
  }
  const std::string what = place_of(*input, origin) + ": input";
  std::vector<int> extents;
  for (const toml::node& extent : read_list(*input, what, "[416, 416, 3]")) {
    extents.push_back(static_cast<int>(read_count(extent, what, {1, 1 << 20})));
  }
  if (extents.size() == 1) extents.insert(extents.begin(), {1, 1});
  if (extents.size() != 3) throw InputError(what + " must be [size] or [height, width, channels]");
  return GraphFile{{extents[0], extents[1], extents[2]},
                   read_layers(*layers, place_of(*layers, origin) + ": layers")};
}

}  // namespace muzero
