#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace muzero {

using Scalars = std::vector<std::pair<std::string, double>>;

// TensorBoard's event files are checksummed records of protocol buffers. These two return records.
std::string events_header();
std::string scalars_event(int64_t step, const Scalars& scalars);

}  // namespace muzero
