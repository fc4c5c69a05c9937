#pragma once

#include "model/network_settings.h"
#include "muzero/game.h"

namespace muzero {

/// Fills in the layers of a network that suits these spaces.
void design_network(const Spaces& spaces, NetworkSettings& network);

/// The part of that which reads a latent vector. The dynamics end on a layer norm.
void design_dynamics_and_prediction(int width, int latent_size, NetworkSettings& network);

Layer hidden_layer(int units);

}  // namespace muzero
