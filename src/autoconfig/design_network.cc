#include "autoconfig/design_network.h"

#include <algorithm>

#include "model/input.h"

namespace muzero {
namespace {

/// The convolutions for one image. They halve a large one until it is the size of a board.
Layers convolutions(const std::string& input, int side) {
  constexpr int kLargestBoard = 10;
  constexpr int kLargestImage = 96;
  Layers layers;
  if (const int factor = (side + kLargestImage - 1) / kLargestImage; factor > 1) {
    layers.push_back({.type = "avg_pool", .kernel = factor});
    side /= factor;
  }
  int channels = 16;
  do {
    const bool shrinks = side > kLargestBoard;
    layers.push_back({.type = "conv",
                      .units = channels,
                      .kernel = shrinks ? 4 : 3,
                      .stride = shrinks ? 2 : 1,
                      .padding = shrinks ? 1 : 0,
                      .activation = Activation::relu});
    channels = 32;
    side /= 2;
  } while (side > kLargestBoard);
  layers.front().from = {input};
  return layers;
}

/// Convolves each image, and joins all the tensors in one vector.
Layers encoders(const Spaces& spaces, const NetworkSettings& network, int width) {
  // A smaller grid is learned sooner by dense layers alone. Between players, patterns of
  // neighbouring cells matter more.
  const int least_side = spaces.players == 1 ? 8 : 5;
  Layers layers;
  std::vector<std::string> parts;
  for (const TensorSpec& tensor : spaces.observation) {
    const Shape shape = InputLayout::stack_of(tensor, network).shape();
    const int side = std::min(shape.height, shape.width);
    parts.push_back(tensor.name);
    // A table of features has two axes, and is no image.
    if (tensor.shape.size() > 2 && side >= least_side) {
      std::ranges::move(convolutions(tensor.name, side), std::back_inserter(layers));
      parts.back() = layers.back().name = tensor.name + " features";
    }
    // Images of different sizes cannot be joined, so each first becomes a vector.
    if (spaces.observation.size() > 1 && shape.pixels() > 1) {
      layers.push_back(hidden_layer(width));
      layers.back().from = {parts.back()};
      parts.back() = layers.back().name = tensor.name + " vector";
    }
  }
  if (parts.size() > 1) layers.push_back({.type = "concat", .from = parts});
  return layers;
}

}  // namespace

Layer hidden_layer(int units) {
  return {.units = units, .norm = Norm::layer, .activation = Activation::relu};
}

void design_dynamics_and_prediction(int width, int latent_size, NetworkSettings& network) {
  network.dynamics = {hidden_layer(width),
                      {.units = latent_size},
                      {.type = "add", .from = {"latent"}},
                      {.type = "layer_norm"}};
  network.reward_from = network.dynamics[0].name = "hidden";
  network.prediction = {hidden_layer(width)};
}

// With a separate weight for each count, a network would overfit the noise in its targets.
void design_network_for_counts(int rows, int columns, NetworkSettings& network) {
  constexpr int kWidth = 128;
  network.standardize_inputs = false;
  network.representation = {{.type = "one_hot_numbers", .shape = {rows, columns}},
                            {.type = "batch_norm"},
                            hidden_layer(kWidth),
                            {.units = kWidth / 2, .norm = Norm::layer}};
  design_dynamics_and_prediction(kWidth, kWidth / 2, network);
}

void design_network(const Spaces& spaces, NetworkSettings& network) {
  size_t values = 0;
  for (const TensorSpec& tensor : spaces.observation) values += tensor.values();
  const int width = spaces.players > 1 && values + spaces.actions > 64 ? 256 : 128;
  network.representation = encoders(spaces, network, width);
  network.representation.insert(network.representation.end(),
                                {hidden_layer(width), {.units = width / 2, .norm = Norm::layer}});
  design_dynamics_and_prediction(width, width / 2, network);
}

}  // namespace muzero
