#include "cli/progress_line.h"

#include <unistd.h>

#include <iostream>

#include "cli/terminal.h"
#include "core/text.h"
#include "run/summary.h"
#include "run/train.h"

namespace muzero::cli {

ProgressLine::ProgressLine(int64_t total_steps)
    : total_steps_(total_steps), live_(isatty(STDERR_FILENO) != 0) {}

void ProgressLine::show(int64_t env_steps, const Scalars& metrics) {
  if (since_shown_.seconds() < (live_ ? 0.1 : 5)) return;
  since_shown_ = {};
  const std::string line = progress_text(env_steps, total_steps_, metrics);
  // A line that wrapped could not be redrawn.
  std::cerr << (live_ ? "\r" + line.substr(0, terminal_size(STDERR_FILENO).columns - 1) + "\033[K"
                      : line + "\n");
  drawn_ = live_;
}

void ProgressLine::warn(const std::string& message) {
  clear();
  std::cerr << "warning: " << message << '\n';
}

void ProgressLine::clear() {
  if (drawn_) std::cerr << "\r\033[K";
  drawn_ = false;
}

}  // namespace muzero::cli
