#pragma once

#include <deque>
#include <functional>
#include <map>

#include "core/bytes.h"
#include "core/random.h"
#include "replay/revision.h"
#include "replay/stored_replay.h"
#include "replay/sum_tree.h"

namespace muzero {

/// config/fields.cc documents every setting.
struct ReplaySettings {
  int64_t capacity = 100'000;
  double memory_mb = 2000;
  double priority_exponent = 0;
  double importance_exponent = 0.4;
  bool importance_rises = false;
  int64_t window = 0;
  double imitation = 0;
};

/// The replay buffer, which holds the latest positions played. Positions are numbered as they
/// arrive, and a number is never reused after its position has been evicted.
class Replay {
 public:
  /// A sampled position.
  struct Draw {
    int64_t position;
    const Episode* episode;
    int move;
    double importance;  // its importance-sampling weight, before normalising over the batch
  };

  /// A position of an open episode can be drawn once `lookahead` more moves have followed it.
  Replay(const ReplaySettings& settings, int lookahead);

  /// Adds the next piece of an episode. Returns the whole episode if that was its last piece.
  /// Its positions before `first_move` are never drawn.
  const Episode* add(const Episode& piece, int first_move = 0);
  /// Drops the oldest positions until the rest fits the memory budget.
  void trim();
  /// Truncates the open episodes of games that cannot go on after a resume, or whose actor has
  /// died.
  void cut_open_episodes(const std::function<bool(int game)>& of_game);

  struct ReleasedEpisode {
    Episode episode;
    int first_move;
  };
  /// Gives up every episode, with its first move that can still be drawn, for another replay to
  /// add.
  std::vector<ReleasedEpisode> release() &&;

  int64_t size() const { return end_ - begin_; }
  size_t bytes() const { return episode_bytes_ + size() * sizeof(Slot); }
  /// What an ended episode adds to `bytes()`.
  static size_t bytes_for(const Episode& episode) {
    return episode.bytes() + episode.length() * sizeof(Slot);
  }

  /// Sets the run's progress, from 0 to 1, which anneals the importance-sampling exponent.
  void set_progress(double progress);
  /// Draws from all the positions.
  Draw draw(Random& random) const;
  /// Draws a position to learn from: with replay.window, one of those that were searched last.
  /// Logged positions that were never searched keep the share that they have of the whole replay.
  Draw draw_to_learn(Random& random) const;
  /// How many moves of this position's episode, counted from its first, are ready to be drawn.
  int ready_moves(int64_t position) const {
    return slots_[slot_of(position)].stored->positions_added;
  }
  bool is_logged(int64_t position) const {
    return slots_[slot_of(position)].stored->episode.logged();
  }
  /// Sets a position's priority from its value error. It does nothing if the position has been
  /// evicted, the error is not finite or the replay is uniform.
  void set_error(int64_t position, float error);

  /// Replaces the search results of a stretch of moves, unless its first has been evicted.
  void revise(const Revision& revision);

  /// Offers each of the user's logged episodes to `revise`, which says whether it changed moves.
  void revise_logged(const std::function<bool(Episode&)>& revise);

  /// Returns the next chunk to store under `id`, or nothing if every ended episode is in one. Apart
  /// from reanalysis, ended episodes never change, so each is written only once.
  std::string next_chunk(int64_t id);

  /// Returns what the chunks lack: the open episodes, the revisions, the positions and their
  /// priorities.
  StoredReplay save() const;
  /// To restore a replay, pass every chunk in use to `restore_chunk`, and then call `restore`.
  void restore_chunk(int64_t id, std::string_view bytes);
  void restore(StoredReplay saved);
  bool all_episodes(const std::function<bool(const Episode&)>& test) const;

 private:
  static constexpr int64_t kNoChunk = -1;
  using Key = std::pair<int64_t, int64_t>;
  struct Entry {
    Episode episode;
    int positions_added = 0;  // counted from its first move
    int64_t chunk = kNoChunk;
    bool revised = false;  // since it went into its chunk
  };
  /// A position in the ring buffer.
  struct Slot {
    Entry* stored;
    int move;
  };

  static Key key_of(const Episode& episode) { return {episode.game, episode.number}; }
  bool prioritized() const { return settings_.priority_exponent > 0; }
  size_t slot_of(int64_t position) const { return position % settings_.capacity; }
  void add_ready_positions(Entry& stored);
  void add_to_window(SearchedMove searched);
  void evict_oldest();
  Entry& entry_for(Key key);
  void restore_positions(const StoredReplay& saved);

  ReplaySettings settings_;
  int lookahead_;
  double importance_exponent_;
  std::map<Key, Entry> episodes_;
  std::vector<Slot> slots_;
  std::deque<SearchedMove> window_;  // oldest first
  SumTree priorities_;
  double greatest_priority_ = 1;  // new positions get it, so that each is soon drawn
  int64_t begin_ = 0;
  int64_t end_ = 0;
  int64_t ended_episodes_ = 0;
  size_t episode_bytes_ = 0;
};

}  // namespace muzero
