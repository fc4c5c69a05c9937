#pragma once

#include "model/graph.h"
#include "model/input.h"
#include "model/support.h"
#include "model/weights.h"
#include "muzero/game.h"

namespace muzero {

/// The one description from which every evaluator and learner is built.
///
/// With chance, a move is two steps of the same dynamics: the action leads to an afterstate, and
/// an outcome from there to the next state. Outcomes are numbered after the actions, in the
/// dynamics' input and in the policy head alike.
struct ModelSpec {
  /// Positions in the graphs' outputs.
  static constexpr int kLatent = 0, kRewardInput = 1;        // dynamics
  static constexpr int kReward = 0, kTurn = 1, kMemory = 1;  // reward; it never has both
  static constexpr int kPolicy = 0, kValue = 1;              // prediction

  ModelSpec(const NetworkSettings& settings, const Spaces& spaces, double discount);

  const Shape& latent() const { return representation.output_shape(0); }
  int end_output() const { return static_cast<int>(reward.outputs.size()) - 1; }
  double simulation_flops() const {
    return (real_rules ? representation.flops() : dynamics.flops() + reward.flops()) +
           prediction.flops();
  }
  int policy_width() const { return controls > 0 ? 2 * controls : actions + outcomes; }
  int steps_for(int moves) const { return real_rules ? 0 : outcomes > 0 ? 2 * moves : moves; }
  bool has_consistency() const { return matches_latents || !projector.nodes.empty(); }
  bool learns_codes() const { return !chance_encoder.nodes.empty(); }
  /// The four that play, and then those that only training uses.
  std::vector<const Graph*> graphs() const;

  int actions;
  /// How many numbers a continuous action has, or 0.
  int controls;
  int outcomes;
  /// The floats of the value prefix's LSTM, which follow the features in the reward graph's input.
  int memory;
  int prefix_horizon;
  bool real_rules;
  /// The turn head has two logits: the same player moves again, or the other one does.
  bool predicts_turn;
  /// So has the end head, the reward graph's last output: the episode goes on, or it ends.
  bool predicts_end;
  bool matches_latents;
  float least_scale;
  /// Of an edge on which the turn passes: negative with two players.
  float discount;
  Support value_support, reward_support;
  std::vector<Symmetry> symmetries;

  InputLayout input;
  WeightLayout layout;
  /// The reward head is apart from dynamics so that a learner runs it once over all steps.
  Graph representation, dynamics, reward, prediction;
  Graph projector, predictor, chance_encoder;
};

}  // namespace muzero
