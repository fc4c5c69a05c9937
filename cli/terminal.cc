#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "core/text.h"
#include "env/display.h"

namespace muzero::cli {
namespace {

/// The mean colour of a square of pixels, as "R;G;B".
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

/// Draws a picture in half-block characters. Each shows two squares of pixels, one above the other.
std::string render_half_blocks(const Picture& picture, TerminalSize available) {
  const int side = std::max((picture.width - 1) / available.columns,
                            (picture.height - 1) / (2 * available.rows)) +
                   1;
  std::string text;
  for (int top = 0; top < picture.height; top += 2 * side) {
    for (int left = 0; left < picture.width; left += side) {
      text += fmt::format("\033[38;2;{};48;2;{}m▀", mean_colour(picture, left, top, side),
                          mean_colour(picture, left, top + side, side));
    }
    text += "\033[0m\n";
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
  constexpr int kRowsReservedForText = 4;
  const bool on_terminal = isatty(descriptor) != 0;
  if (const std::string game_text = printable_lines(match.environment().text(0), on_terminal);
      !game_text.empty())
    return game_text.ends_with('\n') ? game_text : game_text + '\n';
  if (const Picture picture = on_terminal ? match.environment().picture(0) : Picture();
      !picture.rgb.empty()) {
    const TerminalSize size = terminal_size(descriptor);
    return render_half_blocks(picture,
                              {size.columns, std::max(size.rows - kRowsReservedForText, 1)});
  }
  return printable_lines(observation_text(match.position().frame, match.spaces()), false);
}

}  // namespace muzero::cli
