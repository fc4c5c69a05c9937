#include "agent/match.h"

#include <utility>

#include "env/display.h"

namespace muzero {

Match::Match(const LoadedAgent& agent, const EnvironmentSource& source, Purpose purpose,
             uint64_t seed)
    : spaces_(source.spaces),
      seed_(source.fixed_episode_count > 0 ? seed : episode_seed(0, source, seed)),
      max_steps_(agent.snapshot().settings.env.max_steps),
      environment_(source.make(1, purpose)),
      planner_(agent.planner_setup(), 1),
      step_(spaces_),
      history_(agent.planner_setup().spec.input) {
  environment_->prepare_to_show();
  take_back_to(0);
}

double Match::score(int player) const {
  double total = 0;
  for (const Turn& turn : turns_) total += turn.outcome.rewards[player];
  return total;
}

const SearchResult& Match::think() {
  planner_.add(history_, step_, *environment_, 0,
               Random(seed_, Stream::game_copies, turns_.size()));
  return planner_.search()[0];
}

Match::Turn Match::turn_of(const SearchResult& result, int edge) const {
  Turn turn{step_.player, 0, step_.action_vector};
  turn.action = action_of(result, edge, turn.action_vector);
  return turn;
}

Match::Turn Match::chosen_turn(const SearchResult& result) const {
  Turn turn{step_.player, 0, step_.action_vector};
  turn.action = chosen_action(result, turn.action_vector);
  return turn;
}

std::string Match::name_of(const Turn& turn) const {
  return action_text(turn.action, turn.action_vector, spaces_);
}

void Match::play(Turn turn) {
  step_.action_vector = turn.action_vector;
  environment_->step({&turn.action, 1}, {&step_, 1});
  history_.push(step_.frame, turn.action);
  turn.outcome = step_.outcome;
  turns_.push_back(std::move(turn));
}

void Match::take_back_to(size_t moves) {
  std::vector<Turn> kept = std::exchange(turns_, {});
  kept.resize(moves);
  environment_->reset(0, seed_, step_);
  if (step_.starting) environment_->step(std::array{0}, {&step_, 1});
  history_.clear();
  history_.push(step_.frame, kNoAction);
  for (const Turn& turn : kept) {
    if (over() || step_.player != turn.player || step_.legal[turn.action] == 0)
      throw EnvironmentError(
          "the game went otherwise from the same seed, so no move can be undone");
    play(turn);
  }
}

}  // namespace muzero
