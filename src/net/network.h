#pragma once

#include "net/input.h"
#include "net/support.h"
#include "net/weights.h"

namespace muzero {

/// The one description from which every evaluator and learner is built.
struct Network {
  /// Positions in the graphs' outputs.
  static constexpr int kLatent = 0, kRewardInput = 1;  // dynamics
  static constexpr int kReward = 0, kTurn = 1;         // reward
  static constexpr int kPolicy = 0, kValue = 1;        // prediction

  Network(const NetworkSettings& settings, const Spaces& spaces, double discount);

  const Shape& latent() const { return representation.output_shape(0); }
  /// The turn head has two logits: the same player moves again, or the other one does.
  bool predicts_turn() const { return reward.outputs.size() > kTurn; }
  double simulation_flops() const { return dynamics.flops() + reward.flops() + prediction.flops(); }
  std::array<const Graph*, 4> graphs() const {
    return {&representation, &dynamics, &reward, &prediction};
  }

  InputLayout input;
  WeightLayout layout;
  /// The reward head is apart from dynamics so that a learner runs it once over all steps.
  Graph representation, dynamics, reward, prediction;
  Support value_support, reward_support;
  int actions;
  /// Of an edge on which the turn passes: negative with two players.
  float discount;
};

}  // namespace muzero
