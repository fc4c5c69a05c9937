#pragma once

#include "cluster/roles.h"
#include "replay/replay.h"
#include "run/checkpoints.h"

namespace muzero {

// How the learners' replays go into a checkpoint and come back, all through the coordinator.

/// This learner's part of the replay's capacity and memory, by its part of the games.
ReplaySettings shard_settings(const ReplaySettings& whole, const RankRoles& roles);

/// Every learner calls this, with ids from `first_chunk` free, and then the coordinator collects.
void send_shard(Replay& replay, const RankRoles& roles, int64_t first_chunk);
/// Adds the new chunks to `checkpoints`.
std::vector<StoredReplay> collect_shards(const RankRoles& roles, Checkpoints& checkpoints);

/// The coordinator deals, to however many learners there now are, and then each receives.
void deal_shards(const ReplaySettings& whole, int lookahead, const RankRoles& roles,
                 const Checkpoints& checkpoints, std::vector<StoredReplay> shards);
void receive_shard(Replay& replay, const RankRoles& roles);

}  // namespace muzero
