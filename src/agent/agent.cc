#include "muzero/agent.h"

#include <iostream>
#include <utility>

#include "agent/loaded_agent.h"
#include "core/text.h"

namespace muzero {

struct Session::State {
  Plan plan(TimeStep& step, const Game* game, const Budget& budget);

  std::shared_ptr<const LoadedAgent> agent;
  FrameHistory history;
  int last_action = kNoAction;
  /// Whether the latest position is already in `history`, so that `played` needs no frame for it.
  bool awaits_action = false;
  bool warned_of_mask = false;
  bool warned_of_frame = false;
  bool warned_of_game = false;
  std::unique_ptr<LongPlanner> long_planner = nullptr;  // keeps its tree between moves
};

namespace {

void warn_once(bool& warned, const char* text) {
  if (!std::exchange(warned, true)) std::cerr << "muzero: warning: " << text << '\n';
}

}  // namespace

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Plan Session::plan(std::span<const uint8_t> frame, std::span<const uint8_t> legal,
                   std::optional<int> simulations, std::optional<double> seconds) {
  const Budget budget{simulations, seconds};
  const Spaces& spaces = state_->agent->snapshot().spaces;
  TimeStep step(spaces);
  if (frame.size() != step.frame.size() || (!legal.empty() && legal.size() != step.legal.size())) {
    throw InputError(fmt::format(
        "the agent needs a frame of {} bytes and a mask of {} actions, and got {} and {}",
        step.frame.size(), step.legal.size(), frame.size(), legal.size()));
  }
  std::ranges::copy(frame, step.frame.begin());
  std::ranges::fill(step.legal, 1);
  std::ranges::copy(legal, step.legal.begin());
  if (legal.empty() && state_->agent->snapshot().masked) {
    warn_once(state_->warned_of_mask,
              "this agent was trained with action masks, and without one it may choose an action "
              "that is not allowed");
  }
  if (state_->agent->needs_game() && simulations != 0) {
    warn_once(state_->warned_of_game,
              "this agent plays by its bare policy here, and would do better with a search of the "
              "real rules: give plan() or act() the game");
  }
  return state_->plan(step, nullptr, budget);
}

Plan Session::plan(const Game& game, std::optional<int> simulations,
                   std::optional<double> seconds) {
  const Budget budget{simulations, seconds};
  const Spaces& spaces = state_->agent->snapshot().spaces;
  require_same_spaces(spaces, game.spaces(), "the agent");
  TimeStep step(spaces);
  fill_time_step(game, {}, step);
  return state_->plan(step, &game, budget);
}

Plan Session::State::plan(TimeStep& step, const Game* game, const Budget& budget) {
  const Spaces& spaces = agent->snapshot().spaces;
  if (const std::string problem = time_step_problem(step, spaces); !problem.empty())
    throw InputError(problem);
  FrameHistory extended = history;
  extended.push(step.frame, last_action);
  SearchResult result =
      agent->plan({extended, step.legal, game, budget, std::nullopt, &long_planner});
  history = std::move(extended);
  awaits_action = true;
  agent->add_reward_offset(history.moves(), result);
  last_action = chosen_action(result, step.action_vector);
  return {result.action,       std::move(result.visits),
          std::move(result.q), std::move(result.policy),
          result.root_value,   scale_to_bounds(step.action_vector, spaces)};
}

void Session::played(int action, std::span<const uint8_t> frame) {
  const Snapshot& agent = state_->agent->snapshot();
  if (action < 0 || action >= agent.spaces.actions)
    throw InputError(fmt::format("{} is not one of the {} actions", action, agent.spaces.actions));
  if (!frame.empty()) {
    if (frame.size() != agent.spaces.frame_bytes()) {
      throw InputError(fmt::format("the agent needs a frame of {} bytes, and got {}",
                                   agent.spaces.frame_bytes(), frame.size()));
    }
    state_->history.push(frame, state_->last_action);
  } else if (!state_->awaits_action && agent.settings.network.history > 1) {
    warn_once(state_->warned_of_frame,
              "this agent looks back at earlier frames, and has missed the one in which that move "
              "was made: give it to played()");
  }
  state_->last_action = action;
  state_->awaits_action = false;
}

void Session::reset() {
  state_->awaits_action = false;
  state_->long_planner.reset();
  state_->history.clear();
  state_->last_action = kNoAction;
}

Agent Agent::load(const std::filesystem::path& path, const std::string& weights) {
  Snapshot snapshot = load_for_playing(path, weights);
  snapshot.settings.compute.threads = 1;
  Agent agent;
  agent.loaded_ = std::make_shared<LoadedAgent>(std::move(snapshot));
  return agent;
}

const Spaces& Agent::spaces() const { return loaded_->snapshot().spaces; }

Session Agent::session() const {
  return Session(std::make_unique<Session::State>(
      Session::State{loaded_, FrameHistory(loaded_->planner_setup().spec.input)}));
}

}  // namespace muzero
