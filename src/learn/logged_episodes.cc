#include "learn/logged_episodes.h"

#include <algorithm>

#include "core/codec.h"
#include "replay/targets.h"

namespace muzero {
namespace {

/// Gives each move before `end` the return that followed it, unless a search has valued it since.
/// `after` has the values of the position at `end`.
void fill_returns(Episode& episode, int end, PerPlayer after, const ModelSpec& spec) {
  const float discount = std::abs(spec.discount);
  for (int at = end - 1; at >= 0; --at) {
    Move& move = episode.moves[at];
    if (spec.values_each_player()) {
      float* values = &episode.player_values[static_cast<size_t>(at) * spec.players];
      if (!move.reanalysed)
        std::copy_n(episode.player_returns_over(at, discount, after).begin(), spec.players, values);
      std::copy_n(values, spec.players, after.begin());
    } else if (move.reanalysed) {
      after[0] = move.value;
    } else {
      const int next =
          at + 1 < episode.length() ? episode.moves[at + 1].player : episode.final_player;
      after[0] = episode.return_over(at, at + 1, discount, {next, after[0]});
    }
    move.value = after[0];
  }
}

}  // namespace

Episode episode_from(const LoggedEpisode& moves, int64_t number, const Spaces& spaces,
                     const ModelSpec& spec, const SearchSettings& search,
                     const RewardOffset& offset) {
  check_logged_episode(moves, number, spaces);
  Episode episode{Episode::kLoggedGame, number};
  const size_t samples = samples_for(spec, search);
  for (const auto& [step, action] : moves) {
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
    if (spec.values_each_player()) {
      episode.add_rewards(spaces.players, step.outcome);
      episode.player_values.resize(episode.rewards.size());
      episode.player_advantages.resize(episode.rewards.size());
    } else {
      episode.add_rewards(spaces.players,
                          offset.net(step.outcome.reward(step.player), episode.length() - 1,
                                     step.outcome.terminated));
    }
  }
  episode.ending =
      moves[episode.length() - 1].step.outcome.terminated ? Ending::terminated : Ending::truncated;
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
      predicted_(spec.predictions(1)) {}

void LoggedBootstrap::refresh(Episode& episode) {
  const bool has_last_frame = !episode.last_frame.empty();
  const int last = episode.length() - (has_last_frame ? 0 : 1);
  write_input(episode, last, spec_.input, input_.data());
  evaluator_->initial(1, input_.data(), predicted_);
  PerPlayer after{};
  std::ranges::copy(predicted_.value, after.begin());
  if (!has_last_frame) {
    // The observation after the last action is unknown, so bootstrap from the position before it.
    Move& move = episode.moves[last];
    const size_t width = episode.player_values.size() / episode.moves.size();
    const std::span values = std::span(episode.player_values).last(width);
    if (!move.reanalysed) {
      move.value = after[0];
      std::copy_n(after.begin(), width, values.begin());
    }
    after[0] = move.value;
    std::ranges::copy(values, after.begin());
  }
  fill_returns(episode, last, after, spec_);
}

}  // namespace muzero
