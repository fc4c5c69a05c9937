#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muzero {

using Scalars = std::vector<std::pair<std::string, double>>;

// TensorBoard's event files are checksummed records of protocol buffers. These two return records.
std::string events_header();
std::string scalars_event(int64_t step, const Scalars& scalars);

/// How many bytes at the start of an event file are whole records of steps up to `last_step`.
size_t events_size_through(std::string_view file, int64_t last_step);

}  // namespace muzero
