#pragma once

#include "config/fields.h"
#include "config/toml_library.h"

namespace muzero {

// Readers throw an InputError that starts with `what`, which says where the value stands.

toml::table parse_toml(std::string_view text, const std::string& origin);
/// Says where a node stands, as "origin, line N".
std::string place_of(const toml::node& node, const std::string& origin);

bool read_flag(const toml::node& node, const std::string& what);
double read_number(const toml::node& node, const std::string& what, Range range);
/// Reads a whole number, which may also be written as 1e5 or 100.0.
int64_t read_count(const toml::node& node, const std::string& what, Range range);
std::string read_text(const toml::node& node, const std::string& what);
size_t read_choice(const toml::node& node, const std::string& what,
                   const std::vector<std::string>& names);
const toml::array& read_list(const toml::node& node, const std::string& what, const char* example);
Layers read_layers(const toml::node& node, const std::string& what);

std::string toml_string(std::string_view text);
std::string toml_layers(const Layers& layers);
std::string range_text(Range range);

}  // namespace muzero
