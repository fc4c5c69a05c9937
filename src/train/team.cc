#include "train/team.h"

#include "core/text.h"

namespace muzero {

Team::Team(Transport& transport, const Settings& settings)
    : transport(transport),
      learners(alone() ? 1 : settings.cluster.learners),
      games(settings.actor.games) {
  for (int actor = alone() ? 0 : learners; actor < transport.size(); ++actor)
    actors.push_back(actor);
  if (actors.empty())
    throw InputError(concat(transport.size(), " ranks leave none to act beside cluster.learners = ",
                            learners, ": start more, or lower that"));
  if (games < std::max<size_t>(actors.size(), learners)) {
    throw InputError(concat("actor.games = ", games, " cannot be shared among ", actors.size(),
                            " actor ranks and ", learners, " learners: raise it"));
  }
  if (settings.train.batch_size < 2 * learners)
    throw InputError("train.batch_size must be at least twice cluster.learners");
}

}  // namespace muzero
