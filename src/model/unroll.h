#pragma once

#include <deque>

#include "model/model_spec.h"

namespace muzero {

/// One step's rows of a batch column, or of a call's output.
struct Block {
  static constexpr int kBatch = -1;

  int call;   // or kBatch
  int index;  // the column, or the output's node in the call's graph
  int step;
};
using Blocks = std::vector<Block>;

/// What a call passes for one operand: these blocks, concatenated along the rows.
struct Argument {
  Blocks blocks;
  float gradient_scale = 1;
};

/// One run of a graph, over one or more steps of the batch at once. Batch norm takes its
/// statistics over all of them.
struct Call {
  const Graph* graph;
  std::vector<Argument> arguments;
  bool with_gradient;

  int steps() const { return static_cast<int>(arguments[0].blocks.size()); }
};

/// Adds scale × Σ weight × loss to the objective, where the losses are a call's only output.
struct LossTerm {
  std::string name;  // terms of one name are reported as one metric
  int call;
  Blocks weights;
  float scale;
};

/// All that a training update computes, as calls of graphs. Both back ends run these calls in
/// order and differentiate through them, so neither knows of heads, chance or the unrolling.
struct Unroll {
  /// The specification must outlive it.
  Unroll(const ModelSpec& spec, int moves);
  Unroll(const Unroll&) = delete;
  Unroll& operator=(const Unroll&) = delete;

  /// The floats in each row of a block.
  int width(const Block& block) const;
  /// The floating-point operations for one row. A call with a gradient counts three times.
  double flops() const;

  const ModelSpec& spec;
  int moves;
  std::vector<Call> calls;
  std::vector<LossTerm> losses;
  /// The value that the model gives each row's first state, which the replay's priorities need.
  Block root_values{};
  /// The graphs that calls use and the specification does not have: losses, mostly.
  std::deque<Graph> own_graphs;
};

/// Builds an Unroll. Each head adds its loss through this. Lists of blocks are in step order.
class UnrollBuilder {
 public:
  /// Adds the calls that give the latent states.
  explicit UnrollBuilder(Unroll& unroll);

  const ModelSpec& spec() const { return unroll_.spec; }
  Blocks column(int column) const;
  /// The latent of each state.
  const Blocks& latents() const { return latents_; }

  /// An output of the prediction graph, at each state.
  Blocks prediction(int output);
  /// An output of the reward graph, at each transition.
  Blocks reward(int output);

  /// Where chance codes are learned, each of these has a block for each move.
  struct Codes {
    Blocks probabilities;  // the encoder's, over the codes
    Blocks chosen;         // the likeliest code, one-hot
    Blocks as_action;      // the same after a zero for each action, as the policy numbers them
  };
  const Codes& codes() const { return codes_; }

  /// Calls a graph, and returns each of its outputs.
  std::vector<Blocks> call(const Graph& graph, std::vector<Argument> arguments,
                           bool with_gradient = true);
  /// The metric is `name` followed by "_loss". No gradient flows into the targets.
  void add_loss(const std::string& name, const Loss& loss, const Blocks& outputs,
                const Blocks& targets, const Blocks& weights, float scale = 1);
  void add_loss(const std::string& name, const Loss& loss, const Blocks& outputs,
                TargetColumns targets);
  /// Sets Unroll::root_values from the value head's outputs.
  void set_root_values(const Blocks& value_outputs);

 private:
  const Graph& own(Graph graph) { return unroll_.own_graphs.emplace_back(std::move(graph)); }
  void encode_chance();
  void unroll_dynamics();
  void call_recurrent_reward_graph();

  Unroll& unroll_;
  Blocks latents_, features_;
  Codes codes_;
  std::vector<Blocks> prediction_, reward_;  // by output; empty until a head asks
};

/// Every `stride`th block, starting with number `first`.
Blocks every(const Blocks& blocks, size_t first, size_t stride);

}  // namespace muzero
