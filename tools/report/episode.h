#pragma once

#include <nlohmann/json_fwd.hpp>

#include "agent/loaded_agent.h"

namespace muzero::report {

using Json = nlohmann::ordered_json;

/// The first `moves` of an episode, with the agent in every seat, as assets/episode.js shows them.
/// It has training's rewards and endings, since those are what the model learned.
Json record_episode(const LoadedAgent& agent, const EnvironmentSource& source, uint64_t seed,
                    int moves);

}  // namespace muzero::report
