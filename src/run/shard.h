#pragma once

#include "cluster/roles.h"
#include "replay/replay.h"
#include "run/checkpoints.h"

namespace muzero {

// Each learner holds a shard of the replay. These functions move the shards into a checkpoint and
// back, through the coordinator.

/// This learner's part of the replay's capacity and memory, by its part of the games.
ReplaySettings shard_settings(const ReplaySettings& whole, const RankRoles& roles);

/// Sends this learner's shard to the coordinator. New chunks get ids from `first_chunk` on.
void send_shard(Replay& replay, const RankRoles& roles, int64_t first_chunk);
/// On the coordinator, receives every learner's shard, and adds the new chunks to `checkpoints`.
std::vector<StoredReplay> collect_shards(const RankRoles& roles, Checkpoints& checkpoints);

/// On the coordinator, sends stored shards to however many learners there now are. Each learner
/// then calls `receive_shard`.
void distribute_shards(const ReplaySettings& whole, int lookahead, const RankRoles& roles,
                       const Checkpoints& checkpoints, std::vector<StoredReplay> shards);
void receive_shard(Replay& replay, const RankRoles& roles);

}  // namespace muzero
