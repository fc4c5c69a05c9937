#pragma once

// Ranges and helpers that the tables in fields.cc and agent_fields.cc share.

#include "config/fields.h"

namespace muzero {

inline constexpr Range kShare{0, 1};
inline constexpr Range kCount{1, 1e15};
inline constexpr Range kCountOrZero{0, 1e15};
inline constexpr Range kPositive{1e-12, 1e12};
inline constexpr Range kNotNegative{0, 1e12};

template <class Enumeration>
Choice choice(Enumeration& value, std::vector<std::string> names) {
  static_assert(sizeof(Enumeration) == 1);
  return {reinterpret_cast<uint8_t*>(&value), std::move(names)};
}

std::vector<Field> network_fields(NetworkSettings& s);
std::vector<Field> search_fields(SearchSettings& s);

}  // namespace muzero
