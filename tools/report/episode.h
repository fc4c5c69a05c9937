#pragma once

#include <nlohmann/json_fwd.hpp>

#include "agent/loaded_agent.h"

namespace muzero::report {

using Json = nlohmann::ordered_json;

/// Plays an episode with the agent as every player, and returns its first `moves` moves in the form
/// that assets/episode.js shows. It has training's rewards and endings, since those are what the
/// model learned.
Json record_episode(const LoadedAgent& agent, const EnvironmentSource& source, uint64_t seed,
                    int moves);

}  // namespace muzero::report
