#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace muzero {

/// An action is either a discrete index or a vector. A vector holds the continuous components, and
/// then the chosen option of each factor.
struct ActionSpace {
  /// The number of discrete actions, or the total number of the factors' options. It is the size of
  /// a mask, and 1 for a purely continuous space.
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

  /// The size of an action vector as the dynamics read it, with each factor one-hot.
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
