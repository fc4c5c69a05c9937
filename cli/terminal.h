#pragma once

#include "agent/match.h"

namespace muzero::cli {

struct TerminalSize {
  int columns = 80, rows = 24;
};

/// The size of the terminal on a file descriptor, or the default size if it has none.
TerminalSize terminal_size(int descriptor);

/// Renders the current position for output to `descriptor`. It uses the game's own text if there is
/// any, then its picture if the output is a terminal, and otherwise the raw observation.
std::string position_text(const Match& match, int descriptor);

}  // namespace muzero::cli
