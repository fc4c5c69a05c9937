#pragma once

#include <functional>

#include "model/graph_builder.h"

namespace muzero {

/// Appends the operations that score the node `output` against the node `target`, and returns a
/// node with one number a row. Both back ends run and differentiate it like any other graph.
using Loss = std::function<int(GraphBuilder& graph, int output, int target)>;

/// A loss that is a single operation, such as Op::cross_entropy.
Loss loss_of(Op op, float constant = 0);

/// For a head that predicts a scalar: squared error with one bin, and otherwise the cross-entropy
/// to the number's two-hot encoding.
Loss loss_over(Support support);

/// Appends what turns the output of such a head into the scalar that it predicts.
int decode_number(GraphBuilder& graph, int output, Support support);

}  // namespace muzero
