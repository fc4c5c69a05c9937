#include "cli/progress_line.h"

#include <unistd.h>

#include <iostream>

#include "cli/terminal.h"
#include "core/text.h"

namespace muzero::cli {

ProgressLine::ProgressLine() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressLine::show(const Progress& progress) {
  if (since_shown_.seconds() < (on_terminal_ ? 0.1 : 5)) return;
  since_shown_ = {};
  if (on_terminal_) {
    // The line must fit the terminal, since a carriage return cannot redraw one that has wrapped.
    const int columns = terminal_size(STDERR_FILENO).columns;
    std::cerr << fmt::format("\r{}\033[K", progress_text(progress, columns - 1));
  } else {
    std::cerr << progress_text(progress) + "\n";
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
