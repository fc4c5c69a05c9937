#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace muzero {

/// An action is a number, or else a vector: its continuous components, and then the option that it
/// picks of each factor.
struct ActionSpace {
  /// How many discrete actions there are, or options of all the factors. It is the size of a mask,
  /// and 1 for a purely continuous space.
  int count = 0;
  /// How many continuous components an action has.
  int dimensions = 0;
  /// The least standard deviation of a continuous policy.
  float least_scale = 0;
  /// How many options each factor has.
  std::vector<int> factors = {};

  bool is_vector() const { return vector_size() > 0; }
  int vector_size() const { return dimensions + static_cast<int>(factors.size()); }
  int options() const { return factors.empty() ? 0 : count; }

  /// The dynamics read a vector with each factor one-hot.
  int encoded_size() const { return dimensions + options(); }
  void encode(std::span<const float> vector, float* encoded) const {
    encoded = std::copy_n(vector.begin(), dimensions, encoded);
    std::fill_n(encoded, options(), 0.0F);
    for (size_t at = dimensions; const int size : factors) {
      encoded[static_cast<int>(vector[at++])] = 1;
      encoded += size;
    }
  }
};

}  // namespace muzero
