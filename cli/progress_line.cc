#include "cli/progress_line.h"

#include <unistd.h>

#include <iostream>

#include "cli/terminal.h"
#include "core/text.h"
#include "run/summary.h"
#include "run/train.h"

namespace muzero::cli {

ProgressLine::ProgressLine(std::optional<int64_t> total_steps)
    : total_steps_(total_steps), on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressLine::show(int64_t env_steps, const Scalars& metrics) {
  if (since_shown_.seconds() < (on_terminal_ ? 0.1 : 5)) return;
  since_shown_ = {};
  const std::string line = progress_text(env_steps, total_steps_, metrics);
  if (on_terminal_) {
    // The line is cut to the terminal's width, since a wrapped line could not be redrawn.
    const int columns = terminal_size(STDERR_FILENO).columns;
    std::cerr << fmt::format("\r{}\033[K", line.substr(0, columns - 1));
  } else {
    std::cerr << line + "\n";
  }
  drawn_ = on_terminal_;
}

void ProgressLine::print(const std::string& message) {
  clear();
  std::cerr << message + "\n";
}

void ProgressLine::clear() {
  if (drawn_) std::cerr << "\r\033[K";
  drawn_ = false;
}

}  // namespace muzero::cli
