#include "run/shard.h"

#include <algorithm>

#include "core/columns.h"

namespace muzero {
namespace {

enum class Part : uint8_t { chunk, episode, state, end };

void send_part(const RankRoles& roles, int to, Part part, int64_t number,
               const std::string& bytes) {
  ByteWriter writer;
  writer(part, number, bytes);
  roles.transport.send(to, Tag::shard, writer.bytes());
}

/// Calls take(part, number, bytes) up to the end.
template <class Take>
void receive_parts(const RankRoles& roles, int from, const Take& take) {
  for (;;) {
    Part part{};
    int64_t number = 0;
    std::string bytes;
    ByteReader{roles.transport.receive(from, Tag::shard)}(part, number, bytes);
    if (part == Part::end) return;
    const PhaseScope scope(Phase::checkpoint);
    take(part, number, bytes);
  }
}

/// Used when the number of learners has changed. The oldest episodes are sent first, and their
/// priorities are reset.
void redistribute_episodes(std::vector<Replay::ReleasedEpisode> episodes, const RankRoles& roles) {
  std::ranges::stable_sort(episodes, {}, [](const Replay::ReleasedEpisode& released) {
    return released.episode.moves.back().weights_version;
  });
  for (Replay::ReleasedEpisode& released : episodes) {
    Episode episode = std::move(released.episode);
    send_part(roles, roles.shard_of(episode.game), Part::episode, released.first_move,
              packed(episode));
  }
}

}  // namespace

ReplaySettings shard_settings(const ReplaySettings& whole, const RankRoles& roles) {
  const auto games = static_cast<int64_t>(roles.games);
  const int64_t own = (games - roles.rank() + roles.learners - 1) / roles.learners;
  ReplaySettings shard = whole;
  shard.capacity = (shard.capacity * own + games - 1) / games;
  shard.window = (shard.window * own + games - 1) / games;
  shard.memory_mb *= static_cast<double>(own) / static_cast<double>(games);
  return shard;
}

void send_shard(Replay& replay, const RankRoles& roles, int64_t first_chunk) {
  const PhaseScope scope(Phase::checkpoint);
  std::string chunk;
  for (int64_t id = first_chunk + roles.rank(); !(chunk = replay.next_chunk(id)).empty();
       id += roles.learners)
    send_part(roles, 0, Part::chunk, id, chunk);
  send_part(roles, 0, Part::state, 0, to_columns(replay.save()));
  send_part(roles, 0, Part::end, 0, "");
}

std::vector<StoredReplay> collect_shards(const RankRoles& roles, Checkpoints& checkpoints) {
  std::vector<StoredReplay> shards;
  for (int learner = 0; learner < roles.learners; ++learner) {
    receive_parts(roles, learner, [&](Part part, int64_t id, const std::string& bytes) {
      if (part == Part::chunk) checkpoints.add_chunk(id, bytes);
      if (part == Part::state) shards.push_back(from_columns<StoredReplay>(bytes));
    });
  }
  return shards;
}

void distribute_shards(const ReplaySettings& whole, int lookahead, const RankRoles& roles,
                       const Checkpoints& checkpoints, std::vector<StoredReplay> shards) {
  std::vector<Replay::ReleasedEpisode> episodes;
  for (int learner = 0; learner < std::ssize(shards); ++learner) {
    StoredReplay& shard = shards[learner];
    if (std::ssize(shards) == roles.learners) {
      for (const int64_t id : shard.chunks)
        send_part(roles, learner, Part::chunk, id, checkpoints.chunk(id));
      send_part(roles, learner, Part::state, 0, to_columns(shard));
      continue;
    }
    Replay old(whole, lookahead);
    for (const int64_t id : shard.chunks) old.restore_chunk(id, checkpoints.chunk(id));
    old.restore(std::move(shard));
    std::ranges::move(std::move(old).release(), std::back_inserter(episodes));
  }
  redistribute_episodes(std::move(episodes), roles);
  for (int learner = 0; learner < roles.learners; ++learner)
    send_part(roles, learner, Part::end, 0, "");
}

void receive_shard(Replay& replay, const RankRoles& roles) {
  receive_parts(roles, 0, [&](Part part, int64_t number, const std::string& bytes) {
    if (part == Part::chunk) replay.restore_chunk(number, bytes);
    if (part == Part::episode) replay.add(unpacked<Episode>(bytes), static_cast<int>(number));
    if (part == Part::state) replay.restore(from_columns<StoredReplay>(bytes));
  });
}

}  // namespace muzero
