#pragma once

#include <map>

#include "model/graph.h"
#include "model/weights.h"

namespace muzero {

/// Turns described layers into a graph, and reserves their weights. The functions return the
/// node that they end on.
class GraphBuilder {
 public:
  GraphBuilder(std::string name, WeightLayout& layout);

  int input(const std::string& name, Shape shape);
  /// Appends the action to every pixel of `source`.
  int with_action(int source, int actions, ActionEncoding encoding);
  /// `setting` names the list in error messages.
  int layers(const std::string& setting, const Layers& layers, int source);
  int concatenate(std::vector<int> sources);
  /// A dense layer that starts at zero.
  int head(int source, int outputs);
  /// The new output and cell. The gates are in PyTorch's order: input, forget, candidate, output.
  std::pair<int, int> lstm(int source, int earlier_output, int earlier_cell);
  int named(const std::string& name, const std::string& setting) const;
  const Shape& shape(int node) const { return graph_.nodes[node].shape; }

  Graph finish(std::vector<int> outputs);

 private:
  int layer(const Layer& layer, const std::vector<int>& sources);
  int linear(Op op, const Layer& layer, int source, int units, float gain);
  int residual(const Layer& layer, int source);
  int normalize(Op op, int source);
  int window(Op op, const Layer& layer, int source);
  int add(std::vector<int> sources);
  int activate(int source, Activation activation, const Layer& layer);
  Shape slide(const Node& node, const Shape& in, int64_t channels) const;
  Shape checked_shape(int64_t height, int64_t width, int64_t channels) const;
  int64_t reserve(Node& node, const char* name, std::vector<int64_t> shape, Role role,
                  float gain = 1);
  int append(Node node);
  [[noreturn]] void fail(const std::string& problem) const;

  Graph graph_;
  WeightLayout& layout_;
  std::map<std::string, int> names_;
  std::string place_;
  int first_own_node_ = 0;  // earlier nodes may have other readers, so they stay as they are
};

/// A graph with one input, named "input", and one output.
Graph build_graph(Shape input, const Layers& layers, WeightLayout& layout);

}  // namespace muzero
