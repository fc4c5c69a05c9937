#pragma once

#include "cli/commands.h"
#include "cluster/transport.h"

namespace muzero::cli {

/// Throws NeedsPython now if it would later, since a rank cannot start again once it has joined.
void require_python_early(const Recipe& recipe);

/// What `prepare` is for one process. The coordinator settles the settings, and every rank then
/// takes its own share of the machine.
std::pair<Settings, EnvironmentSource> prepare_ranks(Job& job, const Recipe& given,
                                                     const std::function<Recipe()>& on_coordinator,
                                                     const Notify& explain);

}  // namespace muzero::cli
