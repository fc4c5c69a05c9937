// A layer that plans across an image, as in value iteration networks (Tamar et al., 2016).

#include "model/graph_builder.h"

namespace muzero {
namespace {

/// Each input channel gets its own cost map. The costs come from 1 × 1 convolutions, so the same
/// rules hold all over the grid. A map starts out as the distance to the cells where its channel is
/// on. From random weights it might never find a rare cell, because only the best paths get a
/// gradient.
int build_value_iteration(GraphBuilder& graph, const Layer& /*layer*/,
                          const std::vector<int>& sources) {
  const Shape in = graph.shape(sources[0]);
  const auto for_each_cell = [&](int choices) {
    return graph.linear(Op::conv, {.kernel = 1}, sources[0], choices * in.channels, 0);
  };
  const int doubled = graph.add({sources[0], sources[0]});
  const int of_stopping = graph.append({Op::subtract, {for_each_cell(1), doubled}, in});
  const int costs = graph.concatenate({of_stopping, for_each_cell(kGridChoices - 1)});
  return graph.activate(graph.append({Op::value_iteration, {costs}, graph.shape(costs)}),
                        Activation::tanh);
}

const bool kValueIterationLayer = register_layer({"value_iteration", {}, build_value_iteration});

}  // namespace
}  // namespace muzero
