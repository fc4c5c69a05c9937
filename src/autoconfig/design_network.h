#pragma once

#include "model/network_settings.h"
#include "muzero/game.h"

namespace muzero {

/// Fills in the layers of a network that suits these spaces.
void design_network(const Spaces& spaces, NetworkSettings& network);

}  // namespace muzero
