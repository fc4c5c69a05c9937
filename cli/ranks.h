#pragma once

#include "cli/commands.h"
#include "cluster/transport.h"

namespace muzero::cli {

/// What `prepare` is for one process. The coordinator settles the settings, and every rank then
/// takes its own share of the machine.
std::pair<Settings, EnvironmentSource> prepare_ranks(Job& job, const Recipe& given,
                                                     const std::function<Recipe()>& on_coordinator,
                                                     const Notify& explain);

}  // namespace muzero::cli
