#pragma once

#include "core/files.h"

namespace muzero {

/// The ROM of `game` in `folder`, or with no folder in $MUZERO_ROM_DIR or the user's cache. An
/// empty cache is first filled by the program that $MUZERO_ROM_FETCHER names, which ./run sets.
/// Case and punctuation do not matter: SpaceInvaders finds space_invaders.bin.
Path find_rom(const std::string& game, const std::string& folder);

}  // namespace muzero
