#pragma once

#include <optional>

#include "core/files.h"

namespace muzero {

/// Finds the ROM of `game` in `folder`. If `folder` is empty, it looks in $MUZERO_ROM_DIR or else
/// in the user's cache. An empty cache is first filled by the program that $MUZERO_ROM_FETCHER
/// names, which ./run sets. Without a cache it looks in `installed`, the folder of ale-py's ROMs.
///
/// Case and punctuation do not matter: SpaceInvaders finds space_invaders.bin.
Path find_rom(const std::string& game, const std::string& folder,
              const std::optional<Path>& installed = std::nullopt);

}  // namespace muzero
