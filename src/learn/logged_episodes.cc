#include "learn/logged_episodes.h"

#include <algorithm>

#include "core/codec.h"
#include "core/text.h"
#include "muzero/error.h"
#include "replay/targets.h"

namespace muzero {
namespace {

/// Gives each move before `end` the return that followed it, unless a search has valued it since.
void fill_returns(Episode& episode, int end, PlayerValue after, const ModelSpec& spec) {
  for (int at = end - 1; at >= 0; --at) {
    Move& move = episode.moves[at];
    if (!move.reanalysed)
      move.value = episode.return_over(at, at + 1, std::abs(spec.discount), after);
    after = {move.player, move.value};
  }
}

}  // namespace

Episode episode_from(std::span<const LoggedMove> moves, int64_t number, const Spaces& spaces,
                     const ModelSpec& spec, const SearchSettings& search,
                     const RewardOffset& offset) {
  Episode episode{Episode::kLoggedGame, number};
  const size_t samples = samples_for(spec, search);
  for (const auto& [step, action] : moves) {
    std::string problem = time_step_problem(step, spaces);
    if (problem.empty() && action != kNoAction && step.legal.at(action) == 0)
      problem = "its action is not allowed";
    if (!problem.empty())
      throw InputError(
          fmt::format("logged episode {}, step {}: {}", number, episode.length(), problem));
    if (action == kNoAction) {
      append_compressed(step.frame, episode.last_frame);
      episode.final_player = static_cast<uint8_t>(step.player);
      break;
    }
    std::vector<float> policy(samples > 0 ? samples : spaces.actions);
    policy[samples > 0 ? 0 : action] = 1;
    std::vector<float> sampled;
    for (size_t i = 0; i < samples; ++i) {
      if (step.action_vector.empty()) sampled.push_back(static_cast<float>(action));
      sampled.insert(sampled.end(), step.action_vector.begin(), step.action_vector.end());
    }
    episode.add({.action = action,
                 .player = static_cast<uint8_t>(step.player),
                 .chance = static_cast<uint16_t>(step.outcome.chance)},
                step.frame, policy, step.legal, sampled, step.action_vector);
    episode.add_rewards(spaces.players, offset.net(step.outcome.rewards[0], episode.length() - 1,
                                                   step.outcome.terminated));
  }
  episode.ending = moves.back().step.outcome.terminated ? Ending::terminated : Ending::truncated;
  // Targets stop at a truncated log's last move, whose value LoggedBootstrap keeps up to date.
  episode.moves.back().explored = episode.ending == Ending::truncated;
  fill_returns(episode, episode.length(), {}, spec);
  return episode;
}

int64_t steps_in(std::span<const Episode> episodes) {
  int64_t steps = 0;
  for (const Episode& episode : episodes) steps += episode.length();
  return steps;
}

LoggedBootstrap::LoggedBootstrap(const ModelSpec& spec, const Model& model)
    : spec_(spec),
      evaluator_(model.evaluator(1, 1)),
      input_(spec.input.size()),
      predicted_(1, spec.policy_width()) {}

void LoggedBootstrap::refresh(Episode& episode) {
  const bool has_last_frame = !episode.last_frame.empty();
  const int last = episode.length() - (has_last_frame ? 0 : 1);
  write_input(episode, last, spec_.input, input_.data());
  evaluator_->initial(1, input_.data(), predicted_);
  PlayerValue after{episode.final_player, predicted_.value[0]};
  if (!has_last_frame) {
    // The observation after the last action is unknown, so bootstrap from the position before it.
    Move& move = episode.moves[last];
    if (!move.reanalysed) move.value = predicted_.value[0];
    after = {move.player, move.value};
  }
  fill_returns(episode, last, after, spec_);
}

}  // namespace muzero
