#include "replay/replay.h"

#include <algorithm>
#include <cmath>

namespace muzero {

Replay::Replay(const ReplaySettings& settings, int lookahead)
    : settings_(settings),
      lookahead_(lookahead),
      importance_exponent_(settings.importance_exponent),
      slots_(settings.capacity),
      priorities_(prioritized() ? settings.capacity : 1) {}

const Episode* Replay::add(const Episode& piece, int first_move) {
  const auto [entry, is_new] =
      episodes_.try_emplace(key_of(piece), Entry{{piece.game, piece.number}, first_move});
  Episode& episode = entry->second.episode;
  episode_bytes_ -= is_new ? 0 : episode.bytes();
  episode.append(piece);
  episode_bytes_ += episode.bytes();
  add_ready_positions(entry->second);
  return episode.ending == Ending::open ? nullptr : &episode;
}

void Replay::add_ready_positions(Entry& stored) {
  const bool ended = stored.episode.ending != Ending::open;
  if (ended) {
    stored.episode.shrink_to_fit();
    ++ended_episodes_;
  }
  for (; stored.positions_added < stored.episode.length() - (ended ? 0 : lookahead_);
       ++stored.positions_added) {
    if (size() == settings_.capacity) evict_oldest();
    slots_[slot_of(end_)] = {&stored, stored.positions_added};
    if (prioritized()) priorities_.set(slot_of(end_), greatest_priority_);
    add_to_window({end_++, 0});
  }
}

void Replay::add_to_window(SearchedMove searched) {
  if (settings_.window == 0) return;
  if (std::ssize(window_) == settings_.window) window_.pop_front();
  window_.push_back(searched);
}

void Replay::evict_oldest() {
  const size_t slot = slot_of(begin_++);
  if (prioritized()) priorities_.set(slot, 0);
  const Episode& episode = slots_[slot].stored->episode;
  if (slots_[slot].move + 1 < episode.length()) return;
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

std::vector<Replay::ReleasedEpisode> Replay::release() && {
  for (int64_t position = end_; position-- > begin_;)
    slots_[slot_of(position)].stored->positions_added = slots_[slot_of(position)].move;
  std::vector<ReleasedEpisode> released;
  released.reserve(episodes_.size());
  for (auto& [key, stored] : episodes_)
    released.push_back({std::move(stored.episode), stored.positions_added});
  return released;
}

void Replay::cut_open_episodes(const std::function<bool(int game)>& of_game) {
  std::vector<Key> open;
  for (const auto& [key, stored] : episodes_) {
    if (stored.episode.ending == Ending::open && of_game(stored.episode.game)) open.push_back(key);
  }
  for (const Key& key : open) {
    Entry& stored = episodes_.at(key);
    episode_bytes_ -= stored.episode.bytes();
    stored.episode.cut_short();
    if (stored.episode.moves.empty()) {
      episodes_.erase(key);
      continue;
    }
    episode_bytes_ += stored.episode.bytes();
    add_ready_positions(stored);
  }
}

void Replay::set_progress(double progress) {
  if (settings_.importance_rises)
    importance_exponent_ = std::lerp(settings_.importance_exponent, 1.0, std::min(progress, 1.0));
}

Replay::Draw Replay::draw(Random& random) const {
  const auto count = static_cast<double>(size());
  int64_t position = begin_;
  double importance = 1;
  if (prioritized()) {
    const size_t index = priorities_.find(random.uniform());
    position +=
        static_cast<int64_t>(index + settings_.capacity - slot_of(begin_)) % settings_.capacity;
    importance =
        std::pow(count * priorities_.weight(index) / priorities_.total(), -importance_exponent_);
  } else {
    position += static_cast<int64_t>(random.uniform() * count);
  }
  const Slot& slot = slots_[slot_of(position)];
  return {position, &slot.stored->episode, slot.move, importance};
}

Replay::Draw Replay::draw_to_learn(Random& random) const {
  if (!window_.empty() && size() > 0 && is_logged(begin_)) {
    const Draw any = draw(random);
    if (any.episode->logged() && !any.episode->moves[any.move].reanalysed) return any;
  }
  // A few of the window's entries refer to evicted positions, so a draw may have to be repeated.
  constexpr int kAttempts = 8;
  // Early in a run the targets improve fastest, so only the window's newest part is used.
  constexpr int64_t kLeastUsed = 512;
  const auto used =
      static_cast<double>(std::min(std::ssize(window_), std::max(end_ / 2, kLeastUsed)));
  for (int attempt = 0; attempt < kAttempts && !window_.empty(); ++attempt) {
    const auto [position, moves_later] =
        window_[window_.size() - 1 - static_cast<size_t>(random.uniform() * used)];
    if (position < begin_) continue;
    const Slot& slot = slots_[slot_of(position)];
    return {position, &slot.stored->episode, slot.move + moves_later, 1};
  }
  return draw(random);
}

void Replay::set_error(int64_t position, float error) {
  constexpr double kMinError = 1e-4;
  if (!prioritized() || position < begin_ || position >= end_ || !std::isfinite(error)) return;
  const double priority = std::pow(std::abs(error) + kMinError, settings_.priority_exponent);
  priorities_.set(slot_of(position), priority);
  greatest_priority_ = std::max(greatest_priority_, priority);
}

void Replay::revise(const Revision& revision) {
  if (revision.position < begin_) return;
  const Slot& slot = slots_[slot_of(revision.position)];
  Episode& episode = slot.stored->episode;
  const int moves = static_cast<int>(revision.values.size());
  for (int later = 0; later < moves; ++later) {
    const auto part_of = [&](std::span<const float> all) {
      return all.subspan(all.size() / moves * later, all.size() / moves);
    };
    episode.revise(slot.move + later, revision.values[later], part_of(revision.policies),
                   part_of(revision.samples));
    if (episode.logged() && settings_.imitation > 0)
      episode.favour_action_taken(slot.move + later, static_cast<float>(settings_.imitation));
    episode.revise_players(slot.move + later, part_of(revision.player_values),
                           part_of(revision.player_advantages));
    episode.moves[slot.move + later].advantage = revision.advantages[later];
    if (settings_.window == 0) continue;
    episode.moves[slot.move + later].weights_version = revision.weights_version;
    add_to_window({revision.position, later});
  }
  slot.stored->revised = slot.stored->chunk != kNoChunk;
}

void Replay::revise_logged(const std::function<bool(Episode&)>& revise) {
  for (auto& [key, stored] : episodes_) {
    if (!stored.episode.logged()) break;  // logged episodes sort first
    if (revise(stored.episode)) stored.revised = stored.chunk != kNoChunk;
  }
}

bool Replay::all_episodes(const std::function<bool(const Episode&)>& test) const {
  return std::ranges::all_of(episodes_,
                             [&](const auto& entry) { return test(entry.second.episode); });
}

}  // namespace muzero
