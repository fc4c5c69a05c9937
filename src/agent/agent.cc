#include "muzero/agent.h"

#include "agent/policy.h"
#include "core/text.h"

namespace muzero {

struct Session::State {
  std::shared_ptr<const Policy> policy;
  FrameHistory history;
  int last_action = kNoAction;
};

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Plan Session::plan(std::span<const uint8_t> frame, std::span<const uint8_t> legal,
                   std::optional<int> simulations) {
  const Spaces& spaces = state_->policy->snapshot().spaces;
  TimeStep step(spaces);
  if (frame.size() != step.frame.size() || (!legal.empty() && legal.size() != step.legal.size())) {
    throw InputError(concat("the agent needs a frame of ", step.frame.size(),
                            " bytes and a mask of ", step.legal.size(), " actions, and got ",
                            frame.size(), " and ", legal.size()));
  }
  std::ranges::copy(frame, step.frame.begin());
  std::ranges::fill(step.legal, 1);
  std::ranges::copy(legal, step.legal.begin());
  if (const std::string problem = problem_with(step, spaces); !problem.empty())
    throw InputError(problem);

  state_->history.push(frame, state_->last_action);
  const FrameHistory* history = &state_->history;
  SearchResult result =
      state_->policy->plan({&history, 1}, step.legal, simulations, std::nullopt)[0];
  state_->last_action = action_of(result, result.action, step.control);
  return {result.action,       std::move(result.visits),
          std::move(result.q), std::move(result.policy),
          result.root_value,   within_bounds(step.control, spaces)};
}

void Session::reset() {
  state_->history.clear();
  state_->last_action = kNoAction;
}

Agent Agent::load(const std::filesystem::path& path, const std::string& weights) {
  Snapshot snapshot = load_for_playing(path, weights);
  snapshot.settings.train.threads = 1;
  Agent agent;
  agent.policy_ = std::make_shared<Policy>(std::move(snapshot));
  return agent;
}

const Spaces& Agent::spaces() const { return policy_->snapshot().spaces; }

Session Agent::session() const {
  return Session(std::make_unique<Session::State>(
      Session::State{policy_, FrameHistory(policy_->player().network.input)}));
}

}  // namespace muzero
