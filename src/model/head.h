#pragma once

#include <memory>

#include "model/batch.h"
#include "model/losses.h"
#include "model/trajectory.h"

namespace muzero {

class UnrollBuilder;

/// A graph that several heads share: a trunk of layers, and then each head's own.
class HeadGraph : public GraphBuilder {
 public:
  /// The graph is named after the setting that holds its `trunk` layers, such as network.reward.
  HeadGraph(const std::string& name, WeightLayout& layout, const std::string& input_name,
            Shape input_shape, const Layers& trunk);

  /// The trunk's last node. The first call builds the trunk, so a head can add inputs before it.
  int trunk();
  /// Returns the output's number.
  int add_output(int node);
  Graph finish();

 private:
  std::string setting_;
  const Layers& trunk_layers_;
  int input_;
  std::optional<int> trunk_;
  std::vector<int> outputs_;
};

/// The graphs that the search runs, and the nodes in them that hold what it reads. Each head
/// appends the operations that decode its output, and sets or updates one of the nodes.
struct Decoding {
  GraphBuilder reward_graph;
  GraphBuilder prediction_graph;
  int reward = 0, discount = 0;  // in the reward graph
  std::optional<int> memory;     // there too, if a recurrent head passes state to the next step
  std::optional<int> turn;       // there too, with a value for each player: see Predictions
  int policy = 0, value = 0;     // in the prediction graph
};

/// Something that the model learns to predict. A head knows its output, how that is decoded, its
/// target and its loss. docs/extending.md has an example.
class Head {
 public:
  virtual ~Head() = default;

  /// For a head that reads a transition's features.
  virtual void add_to_reward_graph(HeadGraph& /*graph*/) {}
  /// For a head that reads a latent state.
  virtual void add_to_prediction_graph(HeadGraph& /*graph*/) {}
  /// For a head with graphs of its own, which only training runs.
  virtual void add_training_graphs(ModelSpec& /*spec*/) {}
  /// For a head that the search reads.
  virtual void decode(Decoding& /*decoding*/) const {}

  virtual void write_targets(const Trajectory& trajectory, BatchRow row) const = 0;
  virtual void add_loss(UnrollBuilder& unroll) const = 0;
};

struct HeadType {
  std::string name;
  /// Heads are built in this order, which fixes the layout of the weights and the order in which
  /// gradients are summed. The built-in heads are below 100.
  int order;
  /// Returns null for a model that does not have this head. `spec` has no graphs yet, and the head
  /// adds its batch columns to it.
  std::unique_ptr<Head> (*make)(const NetworkSettings& settings, ModelSpec& spec);
};

/// Each file in heads/ calls this as it is loaded. It always returns true.
bool register_head(HeadType type);
const std::vector<HeadType>& head_types();

}  // namespace muzero
