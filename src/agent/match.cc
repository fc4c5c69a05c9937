#include "agent/match.h"

#include <utility>

#include "core/text.h"
#include "env/display.h"

namespace muzero {

Match::Match(const LoadedAgent& agent, const EnvironmentSource& source, Purpose purpose,
             uint64_t seed, Budget move_budget)
    : spaces_(source.spaces),
      seed_(source.fixed_episode_count > 0 ? seed : episode_seed(0, source, seed)),
      max_steps_(agent.snapshot().settings.env.max_steps),
      environment_(source.make(1, purpose)),
      planner_(agent.planner_setup(), 1),
      real_rules_(agent.planner_setup().spec.real_rules()),
      move_budget_(move_budget),
      long_planner_(move_budget.calls_for_long_search(real_rules_) ? agent.long_planner()
                                                                   : nullptr),
      step_(spaces_),
      history_(agent.planner_setup().spec.input) {
  environment_->prepare_to_show();
  take_back_to(0);
}

double Match::score(int player) const {
  double total = 0;
  for (const Turn& turn : turns_) total += turn.outcome.reward(player);
  return total;
}

const SearchResult& Match::think() {
  const Random luck(seed_, Stream::game_copies, turns_.size());
  if (long_planner_) {
    if (!move_budget_.seconds) long_planner_->forget_tree();
    return long_result_ = long_planner_->plan(history_, step_.legal,
                                              real_rules_ ? environment_->clone(0) : nullptr, luck,
                                              {move_budget_.simulations, move_budget_.seconds});
  }
  planner_.add(history_, step_, *environment_, 0, luck);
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
  if (!turn.name.empty()) return turn.name;
  const std::string own =
      turn.action_vector.empty() ? environment_->action_name(0, turn.action) : "";
  return own.empty() ? action_text(turn.action, turn.action_vector, spaces_) : printable(own);
}

void Match::play(Turn turn) {
  turn.name = name_of(turn);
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
    step_.action_vector = turn.action_vector;
    if (over() || step_.player != turn.player || !is_legal(step_, turn.action))
      throw EnvironmentError(
          "the game went otherwise from the same seed, so no move can be undone");
    play(turn);
  }
}

}  // namespace muzero
