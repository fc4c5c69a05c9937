// How a replay goes into checkpoints, and comes back.

#include <algorithm>
#include <cmath>
#include <set>

#include "replay/replay.h"

namespace muzero {

std::string Replay::next_chunk(int64_t id) {
  constexpr size_t kChunkBytes = 64 << 20;
  ByteWriter writer;
  for (auto& [key, stored] : episodes_) {
    if (stored.episode.ending == Ending::open || stored.chunk != kNoChunk) continue;
    stored.episode.transfer(writer);
    stored.chunk = id;
    if (writer.bytes().size() >= kChunkBytes) break;
  }
  return writer.bytes();
}

std::vector<int64_t> Replay::chunks_in_use() const {
  std::set<int64_t> chunks;
  for (const auto& [key, stored] : episodes_) chunks.insert(stored.chunk);
  chunks.erase(kNoChunk);
  return {chunks.begin(), chunks.end()};
}

namespace {

/// Positions that follow each other in one episode.
struct Run {
  int64_t game, number;
  int32_t first_move, moves;
};

}  // namespace

void Replay::save(ByteWriter& writer) {
  writer(std::ssize(episodes_) - ended_episodes_);
  for (auto& [key, stored] : episodes_) {
    if (stored.episode.ending == Ending::open) stored.episode.transfer(writer);
  }
  writer(std::ranges::count_if(episodes_, [](const auto& entry) { return entry.second.revised; }));
  for (const auto& [key, stored] : episodes_) {
    if (stored.revised)
      writer(key.first, key.second, stored.episode.moves, stored.episode.policies,
             stored.episode.samples);
  }
  std::vector<Run> runs;
  std::vector<double> priorities;
  for (int64_t position = begin_; position < end_; ++position) {
    const Place& place = places_[slot_of(position)];
    if (position == begin_ || place.stored != places_[slot_of(position - 1)].stored) {
      runs.push_back({place.stored->episode.game, place.stored->episode.number, place.move, 0});
    }
    ++runs.back().moves;
    if (prioritized()) priorities.push_back(priorities_.weight(slot_of(position)));
  }
  writer(begin_, greatest_priority_, runs, priorities);
}

void Replay::restore_chunk(int64_t id, std::string_view bytes) {
  for (ByteReader reader(bytes); !reader.at_end();) {
    Episode episode;
    episode.transfer(reader);
    require_stored(episode.ending != Ending::open && id != kNoChunk, "an episode");
    const Key key = key_of(episode);
    episodes_[key] = {std::move(episode), 0, id};
  }
}

Replay::Stored& Replay::stored_as(Key key) {
  const auto found = episodes_.find(key);
  require_stored(found != episodes_.end(), "the replay's order");
  return found->second;
}

void Replay::restore_positions(ByteReader& reader) {
  std::vector<Run> runs;
  std::vector<double> priorities;
  reader(begin_, greatest_priority_, runs, priorities);
  const auto is_priority = [](double priority) { return priority > 0 && priority < 1e200; };
  require_stored(is_count(begin_) && is_priority(greatest_priority_) &&
                     std::ranges::all_of(priorities, is_priority),
                 "the priorities");
  const int64_t room = prioritized() ? std::min<int64_t>(std::ssize(priorities), settings_.capacity)
                                     : settings_.capacity;
  end_ = begin_;
  std::set<const Stored*> begun;
  for (const Run& run : runs) {
    Stored& stored = stored_as({run.game, run.number});
    require_stored((begun.insert(&stored).second || run.first_move == stored.placed) &&
                       run.first_move >= 0 && run.moves > 0 &&
                       run.moves <= stored.episode.length() - run.first_move &&
                       size() + run.moves <= room,
                   "the replay's order");
    stored.placed = run.first_move + run.moves;
    for (int move = run.first_move; move < stored.placed; ++move, ++end_) {
      places_[slot_of(end_)] = {&stored, move};
      if (prioritized()) priorities_.set(slot_of(end_), priorities[size()]);
    }
  }
}

void Replay::restore(ByteReader& reader) {
  for (auto open = reader.next<int64_t>(); open > 0; --open) {
    Episode episode;
    episode.transfer(reader);
    const Key key = key_of(episode);
    require_stored(episode.ending == Ending::open && episode.game >= 0, "an episode");
    const int placed = std::max(episode.length() - lookahead_, 0);
    episodes_[key] = {std::move(episode), placed};
  }
  for (auto revised = reader.next<int64_t>(); revised > 0; --revised) {
    Stored& stored = stored_as({reader.next<int64_t>(), reader.next<int64_t>()});
    reader(stored.episode.moves, stored.episode.policies, stored.episode.samples);
    stored.revised = true;
  }
  restore_positions(reader);
  // A chunk stays in use after some of its episodes have been evicted.
  std::erase_if(episodes_, [](const auto& entry) {
    return entry.second.chunk != kNoChunk && entry.second.placed == 0;
  });
  for (const auto& [key, stored] : episodes_) {
    const int waiting = stored.episode.length() - stored.placed;
    require_stored(stored.episode.length() > 0 &&
                       (stored.episode.ending == Ending::open ? waiting > 0 : waiting == 0),
                   "the replay's order");
    episode_bytes_ += stored.episode.bytes();
    ended_episodes_ += stored.episode.ending == Ending::open ? 0 : 1;
  }
}

}  // namespace muzero
