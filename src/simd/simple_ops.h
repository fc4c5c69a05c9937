#pragma once

#include <span>

#include "model/graph.h"
#include "simd/kernels.h"

namespace muzero {

/// What a graph is run on.
struct GraphInput {
  int rows;
  const float* values;
  const int* actions = nullptr;
  const float* vectors = nullptr;  // continuous actions
};

/// Runs a node that multiplies no matrix, with its activation. `values` has the earlier nodes'
/// rows. A norm takes its `scale` and `shift`; batch norm's have its statistics folded in.
void run_simple_op(const Kernels& kernels, const Graph& graph, const Node& node,
                   const GraphInput& input, std::span<const float* const> values,
                   const float* scale, const float* shift, float* out);

/// Calls visit(offset in the joined rows, offset in the part's rows, floats) over one part of a
/// concat or with_action node.
template <class Visit>
void for_each_piece(const Graph& graph, const Node& node, size_t part, int rows,
                    const Visit& visit) {
  const int pixels = node.shape.pixels();
  ptrdiff_t offset = 0;
  for (size_t i = 0; i < part; ++i) offset += graph.input_shape(node, i).size() / pixels;
  const int length = graph.input_shape(node, part).size() / pixels;
  for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(rows) * pixels; ++i) {
    visit(i * node.shape.channels + offset, i * length, length);
  }
}

}  // namespace muzero
