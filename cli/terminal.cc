#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "core/text.h"
#include "env/display.h"

namespace muzero::cli {
namespace {

/// "R;G;B" for a square of pixels.
std::string mean_colour(const Picture& picture, int left, int top, int side) {
  std::array<int64_t, 3> sums{};
  for (int y = top; y < top + side; ++y) {
    for (int x = left; x < left + side; ++x) {
      const size_t pixel =
          std::min(y, picture.height - 1) * picture.width + std::min(x, picture.width - 1);
      for (size_t channel = 0; channel < 3; ++channel)
        sums[channel] += picture.rgb[3 * pixel + channel];
    }
  }
  return fmt::format("{};{};{}", sums[0] / side / side, sums[1] / side / side,
                     sums[2] / side / side);
}

/// A letter's upper and lower halves are two squares of the picture.
std::string in_blocks(const Picture& picture, TerminalSize room) {
  const int side =
      std::max((picture.width - 1) / room.columns, (picture.height - 1) / (2 * room.rows)) + 1;
  std::string text;
  for (int top = 0; top < picture.height; top += 2 * side, text += "\033[0m\n") {
    for (int left = 0; left < picture.width; left += side)
      text += "\033[38;2;" + mean_colour(picture, left, top, side) + ";48;2;" +
              mean_colour(picture, left, top + side, side) + "m▀";
  }
  return text;
}

}  // namespace

TerminalSize terminal_size(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return {};
  return {size.ws_col, size.ws_row};
}

std::string position_text(const Match& match, int descriptor) {
  constexpr int kRowsForWords = 4;
  const bool on_terminal = isatty(descriptor) != 0;
  if (const std::string own = printable_lines(match.environment().text(0), on_terminal);
      !own.empty())
    return own.ends_with('\n') ? own : own + '\n';
  if (const Picture picture = on_terminal ? match.environment().picture(0) : Picture();
      !picture.rgb.empty()) {
    const TerminalSize size = terminal_size(descriptor);
    return in_blocks(picture, {size.columns, std::max(size.rows - kRowsForWords, 1)});
  }
  return printable_lines(observation_text(match.position().frame, match.spaces()), false);
}

}  // namespace muzero::cli
