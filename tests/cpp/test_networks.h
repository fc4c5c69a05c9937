#pragma once

// Networks that between them use every operation, for comparing the back ends.

namespace muzero {

// The sizes are odd, so that every kernel meets a partial vector.
inline constexpr const char* kWithoutBatchNorm = R"([network]
value_bins = 11
reward_bins = 1
reward_from = "hidden"
representation = [
  { type = "conv", units = 5, from = "image", stride = 2, norm = "layer", activation = "leaky_relu", name = "a" },
  { type = "conv", units = 3, kernel = 1, activation = "tanh" },
  { type = "concat", from = "a" },
  { type = "residual" },
  { type = "concat", from = "extras" },
  { type = "dense", units = 19, bias = false },
  { type = "rescale" },
]
dynamics = [
  { type = "dense", units = 70, activation = "leaky_relu", slope = 0.3, name = "hidden" },
  { type = "dense", units = 19, norm = "layer" },
  { type = "add", from = "latent", activation = "tanh" },
]
prediction = [{ type = "relu" }, { type = "residual", units = 33, norm = "layer" }]
value = [{ type = "dense", units = 9, activation = "relu" }])";

inline constexpr const char* kConvolutionalLatent = R"([network]
history = 2
action_history = true
representation = [{ type = "conv", units = 48, from = "image", stride = 2, activation = "relu" }]
dynamics = [
  { type = "conv", units = 48, activation = "tanh" },
  { type = "residual", activation = "leaky_relu" },
  { type = "rescale" },
]
policy = [{ type = "conv", units = 2, kernel = 2, padding = 2 }])";

inline constexpr const char* kWithEverything = R"([network]
action_encoding = "index"
representation = [
  { type = "batch_norm", from = "image", activation = "tanh" },
  { type = "conv", units = 6, kernel = 5, norm = "batch", bias = true, activation = "relu" },
  { type = "max_pool", kernel = 3, stride = 1, padding = 1 },
  { type = "avg_pool", kernel = 2, stride = 1, padding = 1 },
  { type = "space_to_depth" },
  { type = "residual", norm = "batch" },
]
dynamics = [
  { type = "conv", units = 24, norm = "batch" },
  { type = "add", from = "latent" },
  { type = "conv", units = 24, kernel = 1 },
  { type = "add", from = "latent", activation = "relu" },
]
reward = [{ type = "avg_pool", kernel = 4 }, { type = "dense", units = 7, norm = "batch" }])";

inline constexpr const char* kActionAfterANorm = R"([network]
representation = [{ type = "dense", units = 12 }]
dynamics = [{ type = "layer_norm" }, { type = "dense", units = 12, activation = "tanh" }]
reward_from = "latent")";

inline constexpr const char* kOnABoard = R"([network]
action_encoding = "board"
end_head = true
match_latents = true
representation = [{ type = "conv", units = 3, from = "image", stride = 2 }]
dynamics = [
  { type = "conv", units = 16, activation = "relu" },
  { type = "conv", units = 3, kernel = 1 },
])";

inline constexpr const char* kWithLearnedCodes = R"([network]
chance = "learned"
chance_codes = 6
match_latents = true
chance_encoder = [{ type = "dense", units = 11, norm = "batch", activation = "tanh" }]
representation = [{ type = "conv", units = 4, from = "image", stride = 3, activation = "tanh" }]
dynamics = [{ type = "conv", units = 4, activation = "tanh" }])";

inline constexpr const char* kEfficientZero = R"([network]
representation = [{ type = "conv", units = 16, stride = 2, norm = "batch", activation = "tanh" }]
dynamics = [{ type = "conv", units = 16, norm = "batch" }, { type = "add", from = "latent" }]
reward = [{ type = "conv", units = 2, kernel = 1, norm = "batch", activation = "tanh" }]
prefix_units = 9
prefix_horizon = 2
prefix = [{ type = "batch_norm", activation = "tanh" }]
projector = [{ type = "dense", units = 21, norm = "batch" }]
predictor = [{ type = "dense", units = 10, norm = "batch", activation = "tanh" }, { type = "dense", units = 21 }])";

// These convolutions are wide enough to be trained on Winograd tiles.
inline constexpr const char* kWideConvolutions = R"([network]
representation = [
  { type = "conv", units = 80, from = "image", activation = "tanh" },
  { type = "conv", units = 64, activation = "tanh" },
  { type = "avg_pool", kernel = 3, stride = 2 },
]
dynamics = [{ type = "conv", units = 64, kernel = 1 }, { type = "residual", norm = "batch", activation = "tanh" }])";

// These use Winograd tiles with a stride of 2, and their channels leave a partial vector.
inline constexpr const char* kStridedConvolutions = R"([network]
representation = [
  { type = "conv", units = 96, stride = 2, activation = "tanh" },
  { type = "conv", units = 80, stride = 2, activation = "tanh" },
]
dynamics = [{ type = "conv", units = 80, activation = "tanh" }]
prediction = [{ type = "conv", units = 2, kernel = 1 }])";

inline constexpr const char* kWithRunningStatistics = R"([network]
standardize_inputs = true
adaptive_supports = true
value_bins = 19
reward_bins = 34
representation = [
  { type = "conv", units = 4, from = "image", activation = "tanh" },
  { type = "concat", from = "extras" },
  { type = "dense", units = 13, activation = "tanh" },
]
dynamics = [{ type = "dense", units = 40, activation = "tanh" }, { type = "dense", units = 13 }])";

inline constexpr const char* kPooledTower = R"([network]
action_encoding = "board"
policy_per_cell = true
representation = [
  { type = "dense", units = 7, from = "extras", name = "for all cells" },
  { type = "conv", units = 7, from = "image", activation = "tanh" },
  { type = "add", from = "for all cells", name = "local" },
  { type = "global_pool" },
  { type = "dense", units = 7 },
  { type = "add", from = "local", activation = "tanh" },
]
dynamics = [{ type = "conv", units = 7, activation = "tanh" }]
policy = [{ type = "conv", units = 3, kernel = 1 }]
value = [{ type = "global_pool" }])";

inline constexpr const char* kTransformer = R"([network]
action_encoding = "board"
policy_per_cell = true
reshaped_input = "rows"
input_shape = [11, 1, 3]
representation = [
  { type = "conv", units = 18, kernel = 1 },
  { type = "position_embedding" },
  { type = "attention", heads = 3, units = 5, repeat = 2 },
]
dynamics = [{ type = "conv", units = 18, kernel = 1 }, { type = "attention" }])";

// Five maps fill one vector and part of another.
inline constexpr const char* kValueIteration = R"([network]
representation = [{ type = "conv", units = 5, from = "image" }]
dynamics = [{ type = "conv", units = 5, activation = "tanh" }]
reward = [{ type = "attention_pool", from = "input" }]
prediction = [{ type = "value_iteration" }, { type = "attention_pool", from = "latent" }])";

inline constexpr const char* kPoolingHeads = R"([network]
representation = [
  { type = "conv", units = 7, from = "image", activation = "tanh", name = "keys" },
  { type = "conv", units = 19, kernel = 1 },
  { type = "attention_pool", heads = 3, from = "keys" },
]
dynamics = [{ type = "dense", units = 57, activation = "tanh" }])";

inline constexpr const char* kOnCounts = R"([network]
representation = [{ type = "one_hot_numbers", shape = [3, 10] }, { type = "dense", units = 9 }]
dynamics = [{ type = "dense", units = 9, activation = "tanh" }])";

inline constexpr const char* kOnSparseInputs = R"([network]
match_latents = true
representation = [
  { type = "conv", units = 19, from = "planes", kernel = 4, stride = 2, padding = 1, activation = "relu" },
  { type = "dense", units = 70, activation = "relu", name = "of planes" },
  { type = "dense", units = 130, from = "codes", activation = "tanh" },
  { type = "concat", from = "of planes" },
  { type = "dense", units = 65 },
]
dynamics = [{ type = "dense", units = 200, activation = "relu" }, { type = "dense", units = 65 }])";

}  // namespace muzero
