#pragma once

#include <map>

#include "model/graph.h"
#include "model/weights.h"

namespace muzero {

/// The name of what the dynamics' first layer reads.
inline constexpr const char* kLatentAndAction = "latent and action";

/// Appends operations to a graph, and reserves their weights. Nodes are named by their numbers,
/// and each function returns the last node that it appended.
class GraphBuilder {
 public:
  /// `layout` may be null for a graph without weights.
  explicit GraphBuilder(std::string name, WeightLayout* layout = nullptr);
  /// Continues a finished graph with operations that have no weights. `finish` then drops the
  /// nodes that the new outputs do not need.
  explicit GraphBuilder(Graph finished);

  /// Returns the operand's number. It starts empty, and each `input` takes its next values.
  int add_operand(bool differentiable);
  int input(int operand, const std::string& name, Shape shape);
  /// An input that is a whole, differentiable operand.
  int input(const std::string& name, Shape shape) { return input(add_operand(true), name, shape); }
  int constant(float value, int size = 1);
  /// Adds an operand for the action, and appends the action to every pixel of `source`.
  int with_action(int source, int actions, ActionEncoding encoding);

  /// The layers that the user described. `setting` names their list in error messages.
  int layers(const std::string& setting, const Layers& layers, int source);
  /// A dense or convolution layer, and the layer's norm. `gain` scales its initial weights.
  int linear(Op op, const Layer& layer, int source, int units, float gain);
  /// A dense layer that starts at zero, so that an untrained head has no preferences.
  int output_layer(int source, int outputs);
  int normalize(Op op, int source);
  /// Standardises an input by running statistics. `name` then refers to the result.
  int standardize(int input, const std::string& name);
  /// A pooling or space-to-depth operation.
  int window(Op op, const Layer& layer, int source);
  /// Sums the sources. A vector is added to every pixel of an image with as many channels.
  int add(std::vector<int> sources);
  /// The values from `first` on of each row, in that shape.
  int slice(int source, int first, Shape shape);
  /// The mean of each channel over all the pixels.
  int pixel_mean(int source);
  int concatenate(std::vector<int> sources);
  int activate(int source, Activation activation, const Layer& layer = {});
  /// One of the user's modules.
  int module(const Layer& layer, std::vector<int> sources);
  /// Any operation without weights.
  int append(Node node);

  int named(const std::string& name, const std::string& setting) const;
  Shape shape(int node) const { return graph_.nodes[node].shape; }
  /// An output of the graph that is being continued.
  int output(int which) const { return graph_.outputs[which]; }
  /// Throws an InputError that names the layer being built.
  [[noreturn]] void fail(const std::string& problem) const;

  Graph finish(std::vector<int> outputs);

 private:
  Shape window_output_shape(const Node& node, const Shape& in, int64_t channels) const;
  Shape checked_shape(int64_t height, int64_t width, int64_t channels) const;
  int64_t reserve(Node& node, const char* name, std::vector<int64_t> shape, Role role,
                  float gain = 1);

  Graph graph_;
  WeightLayout* layout_ = nullptr;
  std::map<std::string, int> names_;
  std::string error_context_;
  int first_own_node_ = 0;  // earlier nodes may have other readers, so get no new activation
  bool continues_ = false;
};

/// The gain that keeps a layer's outputs at unit variance after this activation.
float gain_before(Activation activation);

/// A graph with one input, named "input", and one output.
Graph build_graph(Shape input, const Layers& layers, WeightLayout& layout);

}  // namespace muzero
