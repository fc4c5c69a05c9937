#pragma once

#include "agent/match.h"

namespace muzero::cli {

struct TerminalSize {
  int columns = 80, rows = 24;
};

TerminalSize terminal_size(int descriptor);

/// The position, as lines for that output: the game's own text, or on a terminal its picture, or
/// else the numbers that the agent sees.
std::string position_text(const Match& match, int descriptor);

}  // namespace muzero::cli
