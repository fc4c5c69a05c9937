#pragma once

#include "cli/commands.h"
#include "cluster/transport.h"

namespace muzero::cli {

/// The MPI counterpart of `prepare`. The coordinator resolves the settings, and every rank then
/// takes its own share of its machine.
std::pair<Settings, EnvironmentSource> prepare_ranks(Job& job, const Recipe& given,
                                                     const std::function<Recipe()>& on_coordinator,
                                                     const Notify& explain);

}  // namespace muzero::cli
