#include "cluster/roles.h"

#include "core/text.h"

namespace muzero {

RankRoles::RankRoles(Transport& transport, const ClusterSettings& cluster, int all_games,
                     int batch_size)
    : transport(transport), learners(alone() ? 1 : cluster.learners), games(all_games) {
  for (int actor = alone() ? 0 : learners; actor < transport.size(); ++actor)
    actors.push_back(actor);
  if (actors.empty())
    throw InputError(fmt::format(
        "{} ranks leave none to act beside cluster.learners = {}: start more, or lower that",
        transport.size(), learners));
  if (games < std::max<size_t>(actors.size(), learners)) {
    throw InputError(fmt::format(
        "actor.games = {} cannot be shared among {} actor ranks and {} learners: raise it", games,
        actors.size(), learners));
  }
  if (batch_size < 2 * learners)
    throw InputError("train.batch_size must be at least twice cluster.learners");
}

}  // namespace muzero
