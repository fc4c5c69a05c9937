#include "cli/signals.h"

#include <unistd.h>

#include <csignal>

namespace muzero::cli {
namespace {

constexpr double kGraceSeconds = 3;
StopSignal process_signal(kGraceSeconds);

/// The first signal asks for a checkpoint, and a later Ctrl-C ends the process at once. A repeat
/// within one second is ignored, since `timeout` and schedulers may send the same signal twice.
void on_signal(int number) {
  process_signal.interrupt();
  if (number == SIGINT && process_signal.seconds_since_interrupt() > 1) _exit(128 + SIGINT);
}

}  // namespace

StopSignal& stop_signal() { return process_signal; }

void install_stop_handlers() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  // Under nohup the run is meant to outlive its terminal.
  struct sigaction on_hangup{};
  sigaction(SIGHUP, nullptr, &on_hangup);
  if (on_hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  // The same signal may have ended whatever reads our output, and the checkpoint is still to come.
  std::signal(SIGPIPE, SIG_IGN);
}

}  // namespace muzero::cli
