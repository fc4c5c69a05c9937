#include "config/toml_values.h"

#include <fmt/ostream.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "core/text.h"

namespace muzero {
namespace {

[[noreturn]] void refuse(const toml::node& node, const std::string& what,
                         const std::string& wanted) {
  std::string given = node.is_array() ? "a list" : "a table";
  if (node.is_value())
    node.visit(
        [&](const auto& value) { given = fmt::to_string(fmt::streamed(value)).substr(0, 60); });
  const bool needless_quotes = node.is_string() && node.source().begin.line > 0 &&
                               (parse_number(node.as_string()->get()) ||
                                *node.as_string() == "true" || *node.as_string() == "false");
  throw InputError(fmt::format("{} must be {}, and is {}{}", what, wanted, given,
                               needless_quotes ? ": leave the quotes out" : ""));
}

template <size_t kCount>
std::vector<std::string> listed(const std::array<const char*, kCount>& names) {
  return {names.begin(), names.end()};
}

std::vector<int64_t> read_shape(const toml::node& node, const std::string& what) {
  std::vector<int64_t> shape;
  for (const toml::node& extent : read_list(node, what, "[64, 4]"))
    shape.push_back(read_count(extent, what, {1, 1 << 28}));
  return shape;
}

ModuleTensor read_tensor(const toml::node& node, const std::string& what) {
  const toml::table* table = node.as_table();
  if (table == nullptr || !table->contains("name") || !table->contains("shape") ||
      !table->contains("kind"))
    refuse(node, what, "tables with a name, a shape and a kind");
  return {read_text(table->at("name"), what), read_shape(table->at("shape"), what),
          static_cast<TensorKind>(read_choice(table->at("kind"), what, listed(kTensorKindNames)))};
}

std::string toml_tensors(const std::vector<ModuleTensor>& tensors) {
  std::string text = "[\n";
  for (const ModuleTensor& tensor : tensors) {
    text += fmt::format("    {{ name = {}, shape = [{}], kind = {} }},\n", toml_string(tensor.name),
                        fmt::join(tensor.shape, ", "),
                        toml_string(kTensorKindNames[static_cast<size_t>(tensor.kind)]));
  }
  return text + "  ]";
}

void read_layer_key(Layer& layer, const std::string& key, const toml::node& node,
                    const std::string& what) {
  const auto count = [&](double low, double high) {
    return static_cast<int>(read_count(node, what, {low, high}));
  };
  if (key == "units") layer.units = count(1, 1 << 20);
  if (key == "kernel") layer.kernel = count(1, 1024);
  if (key == "stride") layer.stride = count(1, 1024);
  if (key == "padding") layer.padding = count(0, 1024);
  if (key == "heads") layer.heads = count(1, 1024);
  if (key == "repeat") layer.repeat = count(1, 1000);
  if (key == "norm") layer.norm = static_cast<Norm>(read_choice(node, what, listed(kNormNames)));
  if (key == "activation")
    layer.activation = static_cast<Activation>(read_choice(node, what, listed(kActivationNames)));
  if (key == "slope") layer.slope = read_number(node, what, {0, 1});
  if (key == "bias") layer.bias = read_flag(node, what);
  if (key == "name") layer.name = read_text(node, what);
  if (key == "shape") layer.shape = read_shape(node, what);
  if (key == "tensors") {
    for (const toml::node& tensor : read_list(node, what, "[]"))
      layer.tensors.push_back(read_tensor(tensor, what));
  }
  if (key != "from") return;
  if (!node.is_array()) {
    layer.from = {read_text(node, what)};
    return;
  }
  for (const toml::node& name : *node.as_array()) layer.from.push_back(read_text(name, what));
}

Layer read_layer(const toml::node& node, const std::string& what) {
  const toml::table* table = node.as_table();
  if (table == nullptr || !table->contains("type"))
    refuse(node, what, R"(a table with a type, such as { type = "relu" })");
  Layer layer;
  std::vector<std::string> types;
  for (const auto& [name, type] : layer_types()) types.push_back(name);
  layer.type = types[read_choice(*table->get("type"), what + ": type", types)];
  std::vector<std::string> keys{"type", "name", "from"};
  std::ranges::copy(layer_types().at(layer.type).keys, std::back_inserter(keys));
  for (const auto& [key, value] : *table) {
    if (std::ranges::count(keys, key.str()) == 0) {
      throw InputError(fmt::format("{}: {} has no key '{}'; {}", what, layer.type, key.str(),
                                   suggestion(key.str(), keys)));
    }
    read_layer_key(layer, std::string(key.str()), value, fmt::format("{}: {}", what, key.str()));
  }
  return layer;
}

std::string toml_layer(const Layer& layer) {
  std::vector<std::string> keys{fmt::format("type = {}", toml_string(layer.type))};
  for (const auto& [key, count] : {std::pair("units", layer.units),
                                   {"kernel", layer.kernel},
                                   {"stride", layer.stride},
                                   {"padding", layer.padding},
                                   {"heads", layer.heads},
                                   {"repeat", layer.repeat}}) {
    if (count) keys.push_back(fmt::format("{} = {}", key, *count));
  }
  if (layer.norm)
    keys.push_back("norm = " + toml_string(kNormNames[static_cast<size_t>(*layer.norm)]));
  if (layer.activation)
    keys.push_back("activation = " +
                   toml_string(kActivationNames[static_cast<size_t>(*layer.activation)]));
  if (layer.slope) keys.push_back("slope = " + exact(*layer.slope));
  if (layer.bias) keys.emplace_back(*layer.bias ? "bias = true" : "bias = false");
  if (!layer.name.empty()) keys.push_back("name = " + toml_string(layer.name));
  std::vector<std::string> from(layer.from.size());
  std::ranges::transform(layer.from, from.begin(), toml_string);
  if (!from.empty()) keys.push_back("from = [" + join(from) + "]");
  if (!layer.shape.empty())
    keys.push_back(fmt::format("shape = [{}]", fmt::join(layer.shape, ", ")));
  if (!layer.tensors.empty()) keys.push_back("tensors = " + toml_tensors(layer.tensors));
  return "{ " + join(keys) + " }";
}

/// Text pasted from a web page or a word processor has no-break spaces, and old Macs end lines
/// with a lone carriage return.
std::string normalise_whitespace(std::string_view text) {
  std::string normalised;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    char letter = text[i];
    if (letter == '\r') {
      if (text.substr(i).starts_with("\r\n")) continue;
      letter = '\n';
    } else if (quote == 0 && text.substr(i).starts_with("\xc2\xa0")) {
      letter = ' ';
      ++i;
    } else if (quote == '"' &&
               (text.substr(i).starts_with(R"(\\)") || text.substr(i).starts_with(R"(\")"))) {
      normalised += text.substr(i++, 2);
      continue;
    }
    if (letter == '\n' || letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    }
    normalised += letter;
  }
  return normalised;
}

/// Quotes one line of the text for an error message. Lines count from 1.
std::string quoted_line(const std::string& text, size_t number) {
  constexpr size_t kLongestShown = 200;
  std::istringstream lines(text);
  std::string line;
  for (size_t i = 0; i < number; ++i) std::getline(lines, line);
  return trimmed(line).empty() ? "" : "\n  " + printable(trimmed(line).substr(0, kLongestShown));
}

}  // namespace

toml::table parse_toml(std::string_view text, const std::string& origin) {
  // toml++ limits the nesting of values, and not that of dotted keys, which it walks recursively.
  constexpr int kMostDotsInLine = 1000;
  int dots = 0;
  for (const char letter : text) {
    dots = letter == '\n' ? 0 : dots + (letter == '.' ? 1 : 0);
    if (dots > kMostDotsInLine)
      throw InputError(fmt::format("{}: a line has more than {} dots", origin, kMostDotsInLine));
  }
  const std::string normalised = normalise_whitespace(text);
  try {
    return toml::parse(normalised);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}, line {}: this is not TOML: {}{}", origin,
                                 error.source().begin.line, error.description(),
                                 quoted_line(normalised, error.source().begin.line)));
  }
}

std::string place_of(const toml::node& node, const std::string& origin) {
  return fmt::format("{}, line {}", origin, node.source().begin.line);
}

bool read_flag(const toml::node& node, const std::string& what) {
  if (!node.is_boolean()) refuse(node, what, "true or false");
  return node.as_boolean()->get();
}

double read_number(const toml::node& node, const std::string& what, Range range) {
  if (!node.is_number()) refuse(node, what, "a number");
  const double number = node.is_integer() ? static_cast<double>(node.as_integer()->get())
                                          : node.as_floating_point()->get();
  if (std::isnan(number) || number < range.low || number > range.high)
    refuse(node, what, "from " + range_text(range));
  return number;
}

int64_t read_count(const toml::node& node, const std::string& what, Range range) {
  if (!node.is_number()) refuse(node, what, "a whole number");
  const double number = read_number(node, what, range);
  if (number != std::floor(number)) refuse(node, what, "a whole number");
  return static_cast<int64_t>(number);
}

std::string read_text(const toml::node& node, const std::string& what) {
  if (!node.is_string()) refuse(node, what, "text in quotes");
  return node.as_string()->get();
}

size_t read_choice(const toml::node& node, const std::string& what,
                   const std::vector<std::string>& names) {
  const std::string name = read_text(node, what);
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw InputError(fmt::format("{} cannot be '{}'; {}", what, name, suggestion(name, names)));
  return found - names.begin();
}

const toml::array& read_list(const toml::node& node, const std::string& what, const char* example) {
  if (!node.is_array()) refuse(node, what, fmt::format("a list, such as {}", example));
  return *node.as_array();
}

Layers read_layers(const toml::node& node, const std::string& what) {
  Layers layers;
  for (const toml::node& layer : read_list(node, what, R"([{ type = "dense", units = 64 }])")) {
    layers.push_back(read_layer(layer, fmt::format("{}, layer {}", what, layers.size() + 1)));
  }
  return layers;
}

std::string toml_string(std::string_view text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value<std::string>(text),
                              toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string toml_layers(const Layers& layers) {
  std::string text = layers.empty() ? "[" : "[\n";
  for (const Layer& layer : layers) text += "  " + toml_layer(layer) + ",\n";
  return text + "]";
}

std::string range_text(Range range) {
  return fmt::format("{} to {}", exact(range.low), exact(range.high));
}

}  // namespace muzero
