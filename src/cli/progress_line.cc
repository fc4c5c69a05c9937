#include "cli/progress_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>

#include "core/text.h"
#include "train/train.h"

namespace muzero::cli {
namespace {

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressLine::ProgressLine(int64_t total_steps)
    : total_steps_(total_steps), live_(isatty(STDERR_FILENO) != 0) {}

void ProgressLine::show(int64_t env_steps, const Scalars& metrics) {
  if (since_shown_.seconds() < (live_ ? 0.1 : 5)) return;
  since_shown_ = {};
  std::string line = concat(100 * env_steps / total_steps_, "%  ",
                            fixed(find_metric(metrics, "seconds").value_or(0), 0), " s  ",
                            with_commas(static_cast<double>(env_steps)), " steps  ",
                            with_commas(find_metric(metrics, "updates").value_or(0)), " updates");
  for (const auto& [key, label] :
       {std::pair("episode_return", "return"), {"eval_return", "eval"}, {"loss", "loss"}}) {
    if (const auto value = find_metric(metrics, key))
      line += concat("  ", label, " ", fixed(*value, std::abs(*value) < 10 ? 2 : 1));
  }
  if (const auto rate = find_metric(metrics, "simulations_per_thread_second"))
    line += "  " + with_commas(*rate) + " sims/s/thread";
  if (const auto bytes = find_metric(metrics, "replay_bytes"))
    line += "  replay " + readable_bytes(*bytes);
  // A line that wrapped could not be redrawn.
  std::cerr << (live_ ? "\r" + line.substr(0, terminal_columns() - 1) + "\033[K" : line + "\n");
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
