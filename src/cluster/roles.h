#pragma once

#include "cluster/messages.h"
#include "cluster/shared_state.h"
#include "config/settings.h"

namespace muzero {

/// Which ranks learn and which act. The first ranks learn and the rest act; a lone process does
/// both.
struct RankRoles {
  /// Throws unless the ranks can share that many games, and a batch of that size.
  RankRoles(Transport& transport, const ClusterSettings& cluster, int all_games, int batch_size);

  int rank() const { return transport.rank(); }
  bool alone() const { return transport.size() == 1; }
  bool learns() const { return rank() < learners; }
  /// The learner whose replay holds a game's episodes.
  int shard_of(int game) const { return std::max(game, 0) % learners; }
  /// The index of the first game that actors[actor] plays.
  int first_game(size_t actor) const { return static_cast<int>(games * actor / actors.size()); }

  Transport& transport;
  int learners;
  size_t games;
  std::vector<int> actors;
};

}  // namespace muzero
