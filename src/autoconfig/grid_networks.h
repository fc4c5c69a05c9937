#pragma once

#include "autoconfig/observation_structure.h"
#include "model/network_settings.h"

namespace muzero {

/// Fills in the layers of a network around a board, or around rows of entities.
void design_grid_network(const Spaces& spaces, const Grid& grid, NetworkSettings& network);

}  // namespace muzero
