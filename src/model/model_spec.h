#pragma once

#include "model/action_space.h"
#include "model/evaluator.h"
#include "model/head.h"
#include "model/input.h"

namespace muzero {

/// How the search gets from a state to the next.
///
/// With chance, a move is two steps of the same dynamics: the action leads to an afterstate, and
/// an outcome from there to the next state. Outcomes are numbered after the actions, in the
/// dynamics' input and in the policy head alike.
enum class Transition : uint8_t {
  learned,
  labelled_chance,  // the environment names each outcome
  learned_chance,   // an encoder picks a code for each outcome
  real_rules,       // copies of the game are stepped
};

/// The channels of the action that the dynamics read: one-hot with any chance outcomes, or
/// continuous.
int action_size(const NetworkSettings& settings, const Spaces& spaces);
/// The shape of the representation's output. It does not check the rest of the network.
Shape latent_shape(const NetworkSettings& settings, const Spaces& spaces);

/// The column of a head's targets for the player who sits that many seats after the mover.
std::string player_column(const std::string& name, int seats_later);

/// What a model is: its inputs, actions, transition and heads. These determine the graphs that the
/// back ends run, and the columns of a training batch. Heads and back ends point into it.
struct ModelSpec {
  // Positions in the outputs of `dynamics`, `search_reward` and `search_prediction`.
  static constexpr int kLatent = 0, kFeatures = 1;
  static constexpr int kReward = 0, kDiscount = 1, kMemory = 2, kTurn = 2;  // no model has both
  static constexpr int kPolicy = 0, kValue = 1;

  ModelSpec(const NetworkSettings& settings, const Spaces& spaces, double discount);
  ModelSpec(const ModelSpec&) = delete;
  ModelSpec& operator=(const ModelSpec&) = delete;

  bool real_rules() const { return transition == Transition::real_rules; }
  bool learns_codes() const { return transition == Transition::learned_chance; }
  bool has_head(const std::string& name) const;
  const Shape& latent() const { return representation.output_shape(0); }
  /// The floats that the search keeps beside each latent state, for a recurrent reward head.
  int memory_size() const;
  /// The policy head's outputs. A continuous component has two, and the factors' logits follow.
  int policy_width() const {
    return actions.is_vector() ? 2 * actions.dimensions + actions.options()
                               : actions.count + outcomes;
  }
  bool values_each_player() const { return value_width > 1; }
  /// Allocates an evaluator's outputs for that many rows.
  Predictions predictions(int rows) const { return {rows, policy_width(), value_width}; }
  /// The steps of the dynamics that a move takes.
  int steps_per_move() const;
  /// How many entries a column has in each row, when that many moves are unrolled.
  int entries(Per per, int moves) const;
  double simulation_flops() const;
  /// Every graph that has weights of its own, in the order of the weights.
  std::vector<const Graph*> graphs() const;

  /// Returns the column's number.
  int add_column(const std::string& name, Per per, int width);
  /// Adds the columns `name` and `name weight`.
  TargetColumns add_targets(const std::string& name, Per per, int width);
  /// Adds targets of one number for each value that the model predicts, the mover's first.
  std::vector<TargetColumns> add_player_targets(const std::string& name, Per per);
  /// Adds the column that holds the observation after each move, unless it already exists.
  void require_next_observations();

  /// Makes every ReLU of the graphs that have weights a leaky one with this slope, for checks.
  void set_relu_slopes(float slope);

  /// Stores a graph that only training runs. The returned reference stays valid.
  const Graph& add_training_graph(Graph graph);

  InputLayout input;
  ActionSpace actions;
  Transition transition;
  int outcomes;  // the number of chance outcomes, or 0
  int players;
  /// How many rewards and values the model predicts. It is 1, the mover's, for one player or a
  /// two-player zero-sum game, and otherwise the number of players.
  int value_width;
  /// Under the real rules, dynamics are learned only as an auxiliary task.
  bool learns_model;
  /// Whether the model learns who moves next.
  bool irregular_turns;
  /// The discount of a step that passes the turn. It is negative in a zero-sum game.
  float discount;
  /// How many rewards a value prefix sums before it starts again, or 0.
  int prefix_horizon;
  Support value_support, reward_support;
  std::vector<Symmetry> symmetries;

  struct NamedHead {
    std::string name;
    std::unique_ptr<Head> head;
  };
  std::vector<NamedHead> heads;

  std::vector<Column> columns;
  int observation_column = 0;
  /// Holds an action's number, an encoded action vector, or with learned codes a one-hot action.
  int action_column = 0;
  std::optional<int> next_observation_column;
  /// The zeros that a recurrent reward head's memory starts from.
  std::optional<int> initial_memory_column;

  WeightLayout layout;
  /// The reward graph is apart from the dynamics so that a learner runs it once over all steps.
  Graph representation, dynamics, reward, prediction;
  /// `reward` and `prediction`, with their outputs decoded into what the search reads.
  Graph search_reward, search_prediction;
  /// With learned chance codes, this maps two consecutive observations to logits over the codes.
  const Graph* chance_encoder = nullptr;

 private:
  std::vector<std::unique_ptr<Graph>> training_graphs_;
};

}  // namespace muzero
