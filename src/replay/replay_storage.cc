// Saves a replay buffer to checkpoints, and restores it.

#include <algorithm>
#include <set>

#include "core/columns.h"
#include "replay/replay.h"

namespace muzero {
namespace {

/// A resume may have changed the capacity, or turned priorities on.
void fit_to_settings(const ReplaySettings& settings, StoredReplay& saved) {
  int64_t positions = 0;
  for (const PositionRange& range : saved.positions) {
    require_stored(
        range.first_move >= 0 && range.moves > 0 && range.moves <= INT32_MAX - range.first_move,
        "the replay's order");
    positions += range.moves;
  }
  require_stored(is_count(saved.first_position), "the replay's order");
  const int64_t excess = std::max<int64_t>(positions - settings.capacity, 0);
  int64_t left = excess;
  for (PositionRange& oldest : saved.positions) {
    const auto dropped = static_cast<int32_t>(std::min<int64_t>(left, oldest.moves));
    oldest.first_move += dropped;
    oldest.moves -= dropped;
    left -= dropped;
  }
  std::erase_if(saved.positions, [](const PositionRange& range) { return range.moves == 0; });
  saved.first_position += excess;
  std::vector<double>& priorities = saved.priorities;
  if (priorities.empty() && settings.priority_exponent > 0) {
    priorities.assign(positions - excess, saved.greatest_priority);
  } else {
    priorities.erase(priorities.begin(),
                     priorities.begin() + std::min<int64_t>(excess, std::ssize(priorities)));
  }
}

}  // namespace

// This writes the columns of a vector of episodes, from pointers so that no episode is copied.
std::string chunk_bytes(const std::vector<const Episode*>& episodes) {
  const uint64_t count = episodes.size();
  ColumnWriter writer;
  writer.write<uint64_t>("episodes.lengths", {&count});
  writer.write("episodes", episodes);
  return writer.bytes();
}

std::vector<Episode> chunk_episodes(std::string_view bytes) {
  std::vector<Episode> episodes;
  ColumnReader(bytes).read<std::vector<Episode>>("episodes", {&episodes});
  return episodes;
}

std::string Replay::next_chunk(int64_t id) {
  constexpr size_t kChunkBytes = 64 << 20;
  std::vector<const Episode*> episodes;
  size_t bytes = 0;
  for (auto& [key, stored] : episodes_) {
    if (stored.episode.ending == Ending::open || stored.chunk != kNoChunk) continue;
    episodes.push_back(&stored.episode);
    stored.chunk = id;
    bytes += stored.episode.bytes();
    if (bytes >= kChunkBytes) break;
  }
  return episodes.empty() ? "" : chunk_bytes(episodes);
}

StoredReplay Replay::save() const {
  StoredReplay saved{.first_position = begin_, .greatest_priority = greatest_priority_};
  std::set<int64_t> chunks;
  for (const auto& [key, stored] : episodes_) {
    const Episode& episode = stored.episode;
    if (stored.chunk != kNoChunk) chunks.insert(stored.chunk);
    if (episode.ending == Ending::open) saved.open_episodes.push_back(episode);
    if (stored.revised) {
      saved.revised_episodes.push_back({episode.game, episode.number, episode.moves,
                                        episode.policies, episode.samples, episode.player_values,
                                        episode.player_advantages});
    }
  }
  saved.chunks.assign(chunks.begin(), chunks.end());
  for (int64_t position = begin_; position < end_; ++position) {
    const Slot& slot = slots_[slot_of(position)];
    const Episode& episode = slot.stored->episode;
    if (position == begin_ || slot.stored != slots_[slot_of(position - 1)].stored)
      saved.positions.push_back({episode.game, episode.number, slot.move, 0});
    ++saved.positions.back().moves;
    if (prioritized()) saved.priorities.push_back(priorities_.weight(slot_of(position)));
  }
  saved.window.assign(window_.begin(), window_.end());
  return saved;
}

void Replay::restore_chunk(int64_t id, std::string_view bytes) {
  for (Episode& episode : chunk_episodes(bytes)) {
    require_stored(episode.ending != Ending::open && id != kNoChunk, "an episode");
    const Key key = key_of(episode);
    episodes_[key] = {std::move(episode), 0, id};
  }
}

Replay::Entry& Replay::entry_for(Key key) {
  const auto found = episodes_.find(key);
  require_stored(found != episodes_.end(), "the replay's order");
  return found->second;
}

void Replay::restore_positions(const StoredReplay& saved) {
  const std::vector<double>& priorities = saved.priorities;
  const auto is_priority = [](double priority) { return priority > 0 && priority < 1e200; };
  require_stored(
      is_priority(saved.greatest_priority) && std::ranges::all_of(priorities, is_priority),
      "the priorities");
  const int64_t room = prioritized() ? std::min<int64_t>(std::ssize(priorities), settings_.capacity)
                                     : settings_.capacity;
  begin_ = end_ = saved.first_position;
  greatest_priority_ = saved.greatest_priority;
  std::set<const Entry*> seen;
  for (const PositionRange& range : saved.positions) {
    Entry& stored = entry_for({range.game, range.number});
    require_stored((seen.insert(&stored).second || range.first_move == stored.positions_added) &&
                       range.moves <= stored.episode.length() - range.first_move &&
                       size() + range.moves <= room,
                   "the replay's order");
    stored.positions_added = range.first_move + range.moves;
    for (int move = range.first_move; move < stored.positions_added; ++move, ++end_) {
      slots_[slot_of(end_)] = {&stored, move};
      if (prioritized()) priorities_.set(slot_of(end_), priorities[size()]);
    }
  }
}

void Replay::restore(StoredReplay saved) {
  for (Episode& episode : saved.open_episodes) {
    const Key key = key_of(episode);
    require_stored(episode.ending == Ending::open && episode.game >= 0, "an episode");
    const int positions_added = std::max(episode.length() - lookahead_, 0);
    episodes_[key] = {std::move(episode), positions_added};
  }
  for (RevisedEpisode& revised : saved.revised_episodes) {
    Entry& stored = entry_for({revised.game, revised.number});
    stored.episode.moves = std::move(revised.moves);
    stored.episode.policies = std::move(revised.policies);
    stored.episode.samples = std::move(revised.samples);
    stored.episode.player_values = std::move(revised.player_values);
    stored.episode.player_advantages = std::move(revised.player_advantages);
    stored.revised = true;
  }
  fit_to_settings(settings_, saved);
  restore_positions(saved);
  for (const SearchedMove& searched : saved.window) {
    const auto [position, moves_later] = searched;
    require_stored(position < end_ && moves_later >= 0 &&
                       (position < begin_ ||
                        moves_later < ready_moves(position) - slots_[slot_of(position)].move),
                   "the replay's window");
    add_to_window(searched);
  }
  // A chunk stays in use after some of its episodes have been evicted.
  std::erase_if(episodes_, [](const auto& entry) {
    return entry.second.chunk != kNoChunk && entry.second.positions_added == 0;
  });
  for (const auto& [key, stored] : episodes_) {
    const int waiting = stored.episode.length() - stored.positions_added;
    require_stored(stored.episode.length() > 0 &&
                       (stored.episode.ending == Ending::open ? waiting > 0 : waiting == 0),
                   "the replay's order");
    episode_bytes_ += stored.episode.bytes();
    ended_episodes_ += stored.episode.ending == Ending::open ? 0 : 1;
  }
}

}  // namespace muzero
