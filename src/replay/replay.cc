#include "replay/replay.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace muzero {

Replay::Replay(const ReplaySettings& settings, int lookahead)
    : settings_(settings),
      lookahead_(lookahead),
      places_(settings.capacity),
      priorities_(prioritized() ? settings.capacity : 1) {}

const Episode* Replay::add(const Episode& piece, int first_move) {
  const auto [entry, is_new] =
      episodes_.try_emplace(key_of(piece), Stored{{piece.game, piece.number}, first_move});
  Episode& episode = entry->second.episode;
  episode_bytes_ -= is_new ? 0 : episode.bytes();
  episode.append(piece);
  episode_bytes_ += episode.bytes();
  place_ready_moves(entry->second);
  return episode.ending == Ending::open ? nullptr : &episode;
}

void Replay::place_ready_moves(Stored& stored) {
  const bool ended = stored.episode.ending != Ending::open;
  if (ended) {
    stored.episode.shrink_to_fit();
    ++ended_episodes_;
  }
  for (; stored.placed < stored.episode.length() - (ended ? 0 : lookahead_); ++stored.placed) {
    if (size() == settings_.capacity) evict_oldest();
    places_[slot_of(end_)] = {&stored, stored.placed};
    if (prioritized()) priorities_.set(slot_of(end_), greatest_priority_);
    ++end_;
  }
}

void Replay::evict_oldest() {
  const size_t slot = slot_of(begin_++);
  if (prioritized()) priorities_.set(slot, 0);
  const Episode& episode = places_[slot].stored->episode;
  if (places_[slot].move + 1 < episode.length()) return;
  episode_bytes_ -= episode.bytes();
  --ended_episodes_;
  episodes_.erase(key_of(episode));
}

void Replay::trim() {
  // Only ended episodes can be freed, and the learner must have something left to draw.
  while (static_cast<double>(bytes()) > 1e6 * settings_.memory_mb && ended_episodes_ > 0 &&
         size() > 1)
    evict_oldest();
}

std::vector<Replay::Held> Replay::release() && {
  for (int64_t position = end_; position-- > begin_;)
    places_[slot_of(position)].stored->placed = places_[slot_of(position)].move;
  std::vector<Held> held;
  held.reserve(episodes_.size());
  for (auto& [key, stored] : episodes_) held.push_back({std::move(stored.episode), stored.placed});
  return held;
}

void Replay::cut_open_episodes(const std::function<bool(int game)>& of_game) {
  std::vector<Key> open;
  for (const auto& [key, stored] : episodes_) {
    if (stored.episode.ending == Ending::open && of_game(stored.episode.game)) open.push_back(key);
  }
  for (const Key& key : open) {
    Stored& stored = episodes_.at(key);
    episode_bytes_ -= stored.episode.bytes();
    stored.episode.cut_short();
    if (stored.episode.moves.empty()) {
      episodes_.erase(key);
      continue;
    }
    episode_bytes_ += stored.episode.bytes();
    place_ready_moves(stored);
  }
}

Replay::Draw Replay::draw(Random& random) const {
  const auto count = static_cast<double>(size());
  int64_t position = begin_;
  double importance = 1;
  if (prioritized()) {
    const size_t slot = priorities_.find(random.uniform());
    position +=
        static_cast<int64_t>(slot + settings_.capacity - slot_of(begin_)) % settings_.capacity;
    importance = std::pow(count * priorities_.weight(slot) / priorities_.total(),
                          -settings_.importance_exponent);
  } else {
    position += static_cast<int64_t>(random.uniform() * count);
  }
  const Place& place = places_[slot_of(position)];
  return {position, &place.stored->episode, place.move, importance};
}

void Replay::set_error(int64_t position, float error) {
  constexpr double kLeastError = 1e-4;
  if (!prioritized() || position < begin_ || position >= end_ || !std::isfinite(error)) return;
  const double priority = std::pow(std::abs(error) + kLeastError, settings_.priority_exponent);
  priorities_.set(slot_of(position), priority);
  greatest_priority_ = std::max(greatest_priority_, priority);
}

void Replay::revise(int64_t position, float value, std::span<const float> policy,
                    std::span<const float> samples) {
  if (position < begin_) return;
  const Place& place = places_[slot_of(position)];
  place.stored->episode.revise(place.move, value, policy, samples);
  place.stored->revised = place.stored->chunk != kNoChunk;
}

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
    const Key key = key_of(episode);
    episodes_[key] = {std::move(episode), 0, id};
  }
}

void Replay::restore(ByteReader& reader) {
  for (auto open = reader.next<int64_t>(); open > 0; --open) {
    Episode episode;
    episode.transfer(reader);
    const Key key = key_of(episode);
    const int placed = std::max(episode.length() - lookahead_, 0);
    episodes_[key] = {std::move(episode), placed};
  }
  for (auto revised = reader.next<int64_t>(); revised > 0; --revised) {
    Stored& stored = episodes_.at({reader.next<int64_t>(), reader.next<int64_t>()});
    reader(stored.episode.moves, stored.episode.policies, stored.episode.samples);
    stored.revised = true;
  }
  std::vector<Run> runs;
  std::vector<double> priorities;
  reader(begin_, greatest_priority_, runs, priorities);
  end_ = begin_;
  for (const Run& run : runs) {
    Stored& stored = episodes_.at({run.game, run.number});
    stored.placed = run.first_move + run.moves;
    for (int move = run.first_move; move < stored.placed; ++move, ++end_) {
      places_[slot_of(end_)] = {&stored, move};
      if (prioritized()) priorities_.set(slot_of(end_), priorities.at(size()));
    }
  }
  // A chunk stays in use after some of its episodes have been evicted.
  std::erase_if(episodes_, [](const auto& entry) {
    return entry.second.chunk != kNoChunk && entry.second.placed == 0;
  });
  for (const auto& [key, stored] : episodes_) {
    episode_bytes_ += stored.episode.bytes();
    ended_episodes_ += stored.episode.ending == Ending::open ? 0 : 1;
  }
}

}  // namespace muzero
