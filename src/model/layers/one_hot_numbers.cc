// Turns a table of one-hot rows into numbers, so that near values look alike to the next layer.

#include "core/text.h"
#include "model/graph_builder.h"

namespace muzero {
namespace {

int build_one_hot_numbers(GraphBuilder& graph, const Layer& layer,
                          const std::vector<int>& sources) {
  const int size = graph.shape(sources[0]).size();
  if (layer.shape.size() != 2 || layer.shape[0] * layer.shape[1] > size)
    graph.fail(
        fmt::format("'shape' must be the rows and columns of a table within its {} values", size));
  const auto rows = static_cast<int>(layer.shape[0]), columns = static_cast<int>(layer.shape[1]);
  const int table = graph.slice(sources[0], 0, {1, 1, rows * columns});
  const int numbers = graph.append(
      {.op = Op::one_hot_numbers, .inputs = {table}, .shape = {1, 1, rows}, .kernel = columns});
  if (rows * columns == size) return numbers;
  return graph.concatenate(
      {numbers, graph.slice(sources[0], rows * columns, {1, 1, size - rows * columns})});
}

const bool kOneHotNumbersLayer =
    register_layer({"one_hot_numbers", {"shape"}, build_one_hot_numbers});

}  // namespace
}  // namespace muzero
