#pragma once

#include "model/network_settings.h"
#include "muzero/game.h"

namespace muzero {

/// Fills in the layers of a network that suits these spaces.
void design_network(const Spaces& spaces, NetworkSettings& network);
/// The same for an observation that starts with a table of counts written one-hot.
void design_network_for_counts(int rows, int columns, NetworkSettings& network);

/// Fills in the layers that read a latent vector. The dynamics end on a layer norm.
void design_dynamics_and_prediction(int width, int latent_size, NetworkSettings& network);

Layer hidden_layer(int units);

}  // namespace muzero
