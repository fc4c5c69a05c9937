#pragma once

#include "autoconfig/random_play.h"
#include "model/graph.h"

namespace muzero {

/// A tensor of the observation that is a board, or rows of entities.
struct Grid {
  std::string tensor;
  /// Entities are one pixel each, in a single column.
  Shape shape;
  bool entities = false;
  /// Whether the actions belong to the cells or the rows, in their order.
  bool has_actions = false;
  /// Whether the tensor is stored in another shape.
  bool reshaped = false;
};

/// The tensor that a network should be built around, if there is one.
std::optional<Grid> find_grid(const EnvironmentSource& source, const RandomPlay& play);

/// Returns the observation's rows and columns, if it is a table whose rows are one-hot counts.
std::optional<std::array<int, 2>> find_one_hot_counts(const EnvironmentSource& source,
                                                      const RandomPlay& play);

/// Whether every value that random play observed was 0 or 1.
bool observes_only_bits(const Spaces& spaces, const RandomPlay& play);

}  // namespace muzero
