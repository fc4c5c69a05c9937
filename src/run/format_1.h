#pragma once

// Reads checkpoints of format 1, which are values one after another, with no names.

#include "run/run_state.h"

namespace muzero::format_1 {

// That format stored only the mover's reward, so these need the game's number of players.
RunState read_state(std::string_view bytes, int players);
std::vector<Episode> read_chunk(std::string_view bytes, int players);

}  // namespace muzero::format_1
