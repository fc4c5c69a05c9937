#pragma once

#include "model/layers.h"

namespace muzero {

enum class ActionEncoding : uint8_t { one_hot, index, board, vector };
inline constexpr std::array kActionEncodingNames{"one_hot", "index", "board", "vector"};

enum class HistoryPadding : uint8_t { zeros, first_frame };

enum class Chance : uint8_t { none, labels, learned };

/// config/fields.cc documents every setting.
struct NetworkSettings {
  int history = 1;
  HistoryPadding history_padding = HistoryPadding::zeros;
  bool history_differences = false;
  bool action_history = false;
  bool stacked_images = false;
  std::string reshaped_input;
  std::vector<double> input_shape;
  std::vector<double> input_mean, input_scale;
  bool standardize_inputs = false;
  ActionEncoding action_encoding = ActionEncoding::one_hot;
  Layers representation, dynamics, reward, prediction, policy, value;
  std::string reward_from;
  int value_bins = 21;
  double value_limit = 100;
  int reward_bins = 21;
  double reward_limit = 10;
  bool adaptive_supports = false;
  bool end_head = false;
  bool match_latents = false;
  bool real_rules = false;
  bool auxiliary_model = false;
  bool value_per_player = false;
  bool policy_per_cell = false;
  Chance chance = Chance::none;
  int chance_codes = 32;
  int prefix_units = 0;
  int prefix_horizon = 5;
  double prefix_limit = 0;
  double least_scale = 0.05;
  double saturation_penalty = 0;
  Layers chance_encoder, prefix, projector, predictor;

  /// False where the network is left to be inferred from the environment.
  bool has_layers() const { return !representation.empty() || !dynamics.empty(); }

  bool learns_model() const { return !real_rules || auxiliary_model; }

  /// The limit of the reward head's support: one reward, or the sum of several in a value prefix.
  double reward_head_limit() const {
    if (prefix_units == 0) return reward_limit;
    return prefix_limit > 0 ? prefix_limit : reward_limit * prefix_horizon;
  }
};

}  // namespace muzero
