#include "autoconfig/grid_networks.h"

#include "autoconfig/design_network.h"

namespace muzero {
namespace {

constexpr int kBoardChannels = 32, kEntityChannels = 32;
constexpr int kHeadUnits = 128;

Layer convolution(int units, int kernel, Activation activation = Activation::relu) {
  return {.type = "conv", .units = units, .kernel = kernel, .activation = activation};
}

Layer named(Layer layer, std::string name) {
  layer.name = std::move(name);
  return layer;
}

void append(Layers& layers, const Layers& more) {
  layers.insert(layers.end(), more.begin(), more.end());
}

/// The first layer over the grid. Every other tensor becomes a vector that is added to each cell.
Layers stem(const Spaces& spaces, const Grid& grid, Layer first) {
  first.from = {grid.tensor};
  if (spaces.observation.size() == 1) return {first};
  Layers layers{named(first, "cells")};
  Layer sum{.type = "add", .from = {"cells"}};
  for (const TensorSpec& tensor : spaces.observation) {
    if (tensor.name == grid.tensor) continue;
    layers.push_back(
        {.units = first.units, .name = tensor.name + " vector", .from = {tensor.name}});
    sum.from.push_back(layers.back().name);
  }
  layers.push_back(sum);
  return layers;
}

/// A residual tower. Global pooling tells every cell of the whole board, as in KataGo.
Layers tower(const Spaces& spaces, const Grid& grid) {
  Layers layers = stem(spaces, grid, convolution(kBoardChannels, 3));
  append(layers, {{.type = "residual", .name = "local"},
                  {.type = "global_pool"},
                  hidden_layer(kBoardChannels),
                  {.units = kBoardChannels},
                  {.type = "add", .from = {"local"}},
                  {.type = "residual", .repeat = 2}});
  return layers;
}

Layer attention(int repeat) { return {.type = "attention", .repeat = repeat, .heads = 2}; }

Layers transformer(const Spaces& spaces, const Grid& grid) {
  Layers layers = stem(spaces, grid, convolution(kEntityChannels, 1));
  append(layers, {{.type = "position_embedding"}, attention(2)});
  return layers;
}

/// Designs the dynamics and the heads for a latent state that keeps the grid's cells.
void design_heads_by_cell(const Grid& grid, NetworkSettings& network) {
  const int channels = grid.entities ? kEntityChannels : kBoardChannels;
  network.policy_per_cell = true;
  network.action_encoding = ActionEncoding::board;
  network.representation.push_back({.type = "layer_norm"});
  // With the real rules the search never runs the dynamics, so they are kept small.
  const int kernel = grid.entities || network.real_rules ? 1 : 3;
  network.dynamics = {named(convolution(channels, kernel), "hidden"),
                      convolution(channels, 1, Activation::none),
                      {.type = "add", .from = {"latent"}}};
  if (!network.real_rules)
    network.dynamics.push_back(grid.entities ? attention(1) : Layer{.type = "residual"});
  network.dynamics.push_back({.type = "layer_norm"});
  network.reward_from = "hidden";
  network.reward = {{.type = "global_pool"}, hidden_layer(channels)};
  network.policy = {convolution(channels, 1)};
  network.value = {convolution(channels, 1), {.type = "global_pool"}, hidden_layer(kHeadUnits)};
}

}  // namespace

void design_grid_network(const Spaces& spaces, const Grid& grid, NetworkSettings& network) {
  if (grid.reshaped) {
    network.reshaped_input = grid.tensor;
    for (const int extent : {grid.shape.height, grid.shape.width, grid.shape.channels})
      network.input_shape.push_back(extent);
  }
  network.representation = grid.entities ? transformer(spaces, grid) : tower(spaces, grid);
  if (grid.has_actions) {
    design_heads_by_cell(grid, network);
    return;
  }
  append(network.representation,
         {convolution(kBoardChannels / 2, 1), {.units = kHeadUnits, .norm = Norm::layer}});
  design_dynamics_and_prediction(kHeadUnits, kHeadUnits, network);
}

}  // namespace muzero
