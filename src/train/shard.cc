#include "train/shard.h"

#include <algorithm>

namespace muzero {
namespace {

enum class Part : uint8_t { chunk, episode, state, end };

void send_part(const Team& team, int to, Part part, int64_t number, const std::string& bytes) {
  ByteWriter writer;
  writer(part, number, bytes);
  team.transport.send(to, Tag::shard, writer.bytes());
}

/// Calls take(part, number, bytes) up to the end.
template <class Take>
void receive_parts(const Team& team, int from, const Take& take) {
  for (;;) {
    Part part{};
    int64_t number = 0;
    std::string bytes;
    ByteReader{team.transport.receive(from, Tag::shard)}(part, number, bytes);
    if (part == Part::end) return;
    const TraceScope scope(Phase::checkpoint);
    take(part, number, bytes);
  }
}

/// Priorities start afresh, and the oldest episodes go first.
void deal_episodes(std::vector<Replay::Held> episodes, const Team& team) {
  std::ranges::stable_sort(episodes, {}, [](const Replay::Held& held) {
    return held.episode.moves.back().weights_version;
  });
  for (Replay::Held& held : episodes) {
    Episode episode = std::move(held.episode);
    send_part(team, team.shard_of(episode.game), Part::episode, held.first_move, packed(episode));
  }
}

}  // namespace

ReplaySettings shard_settings(const Settings& settings, const Team& team) {
  const auto games = static_cast<int64_t>(team.games);
  const int64_t own = (games - team.rank() + team.learners - 1) / team.learners;
  ReplaySettings shard = settings.replay;
  shard.capacity = (shard.capacity * own + games - 1) / games;
  shard.memory_mb *= static_cast<double>(own) / static_cast<double>(games);
  return shard;
}

void send_shard(Replay& replay, const Team& team, int64_t first_chunk) {
  const TraceScope scope(Phase::checkpoint);
  std::string chunk;
  for (int64_t id = first_chunk + team.rank(); !(chunk = replay.next_chunk(id)).empty();
       id += team.learners)
    send_part(team, 0, Part::chunk, id, chunk);
  ByteWriter writer;
  writer(replay.chunks_in_use());
  replay.save(writer);
  send_part(team, 0, Part::state, 0, writer.bytes());
  send_part(team, 0, Part::end, 0, "");
}

std::vector<int64_t> collect_shards(const Team& team, Checkpoints& checkpoints,
                                    ByteWriter& writer) {
  std::vector<int64_t> in_use;
  writer(team.learners);
  for (int learner = 0; learner < team.learners; ++learner) {
    receive_parts(team, learner, [&](Part part, int64_t id, const std::string& bytes) {
      if (part == Part::chunk) {
        checkpoints.add_chunk(id, bytes);
        return;
      }
      std::ranges::copy(ByteReader(bytes).next<std::vector<int64_t>>(), std::back_inserter(in_use));
      writer(bytes);
    });
  }
  return in_use;
}

void deal_shards(const Settings& settings, const Team& team, const Checkpoints& checkpoints,
                 ByteReader& reader) {
  const int shards = reader.next<int>();
  std::vector<Replay::Held> episodes;
  for (int shard = 0; shard < shards; ++shard) {
    const auto state = reader.next<std::string>();
    ByteReader rest(state);
    const auto chunks = rest.next<std::vector<int64_t>>();
    if (shards == team.learners) {
      for (const int64_t id : chunks)
        send_part(team, shard, Part::chunk, id, checkpoints.chunk(id));
      send_part(team, shard, Part::state, 0, state);
      continue;
    }
    Replay old(settings.replay, settings.targets.lookahead());
    for (const int64_t id : chunks) old.restore_chunk(id, checkpoints.chunk(id));
    old.restore(rest);
    std::ranges::move(std::move(old).release(), std::back_inserter(episodes));
  }
  deal_episodes(std::move(episodes), team);
  for (int learner = 0; learner < team.learners; ++learner)
    send_part(team, learner, Part::end, 0, "");
}

void receive_shard(Replay& replay, const Team& team) {
  receive_parts(team, 0, [&](Part part, int64_t number, const std::string& bytes) {
    if (part == Part::chunk) replay.restore_chunk(number, bytes);
    if (part == Part::episode) replay.add(unpacked<Episode>(bytes), static_cast<int>(number));
    if (part != Part::state) return;
    ByteReader reader(bytes);
    reader.next<std::vector<int64_t>>();
    replay.restore(reader);
  });
}

}  // namespace muzero
