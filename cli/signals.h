#pragma once

#include "core/stop_signal.h"

namespace muzero::cli {

/// The process-wide stop signal, which the handlers installed below interrupt.
StopSignal& stop_signal();

/// Installs handlers so that Ctrl-C, SIGTERM and SIGHUP ask for a checkpoint and a stop.
void install_stop_handlers();

}  // namespace muzero::cli
