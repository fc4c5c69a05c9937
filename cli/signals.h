#pragma once

#include "core/stop_signal.h"

namespace muzero::cli {

/// The process's own, which `stop_gently_on_signals` interrupts.
StopSignal& stop_signal();

/// From now on Ctrl-C, SIGTERM and SIGHUP ask for a checkpoint and a stop.
void stop_gently_on_signals();

}  // namespace muzero::cli
