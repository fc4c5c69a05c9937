#include "run/format_1.h"

#include <array>

#include "core/bytes.h"

namespace muzero::format_1 {
namespace {

// These two were stored as they lay in memory, so they must never change.

struct PackedMove {
  int32_t action;
  float reward, value;
  uint8_t player;
  uint8_t flags;  // the lowest bit is `explored`, and the others are `reanalysed`
  uint16_t chance;
  int64_t weights_version;
  uint64_t frame_end;
};

struct PackedRange {
  int64_t game, number;
  int32_t first_move, moves;
};

Move unpack(const PackedMove& move) {
  return {.action = move.action,
          .value = move.value,
          .player = move.player,
          .explored = (move.flags & 1) != 0,
          .reanalysed = move.flags > 1,
          .chance = move.chance,
          .weights_version = move.weights_version,
          .frame_end = move.frame_end};
}

Episode read_episode(ByteReader& reader, int players) {
  Episode episode;
  reader(episode.game, episode.number);
  for (const PackedMove& move : reader.next<std::vector<PackedMove>>()) {
    episode.moves.push_back(unpack(move));
    episode.add_rewards(players, move.reward);
  }
  reader(episode.frames, episode.policies, episode.legal_bits, episode.ending, episode.final_value,
         episode.final_player, episode.samples, episode.action_vectors, episode.last_frame);
  return episode;
}

StoredReplay read_replay(const std::string& bytes, int players) {
  ByteReader reader(bytes);
  StoredReplay replay;
  reader(replay.chunks);
  for (auto left = reader.next<int64_t>(); left > 0; --left)
    replay.open_episodes.push_back(read_episode(reader, players));
  for (auto left = reader.next<int64_t>(); left > 0; --left) {
    RevisedEpisode& revised = replay.revised_episodes.emplace_back();
    reader(revised.game, revised.number);
    for (const PackedMove& move : reader.next<std::vector<PackedMove>>())
      revised.moves.push_back(unpack(move));
    reader(revised.policies, revised.samples);
  }
  reader(replay.first_position, replay.greatest_priority);
  for (const PackedRange& range : reader.next<std::vector<PackedRange>>())
    replay.positions.push_back({range.game, range.number, range.first_move, range.moves});
  reader(replay.priorities);
  return replay;
}

StoredGame read_game(const std::string& bytes) {
  StoredGame game{.saved = !bytes.empty()};
  if (!game.saved) return game;
  ByteReader reader(bytes);
  reader(game.episode, game.moves_ever, game.moves, game.frame, game.legal, game.player,
         game.starting, game.history.frames, game.history.actions, game.history.count);
  game.has_state = !reader.at_end();
  if (game.has_state) reader(game.state);
  return game;
}

ReplicatedState read_replicated(const std::string& bytes) {
  constexpr std::array kSumNames{"steps",
                                 "weights_ages",
                                 "result_bytes",
                                 "episodes",
                                 "returns",
                                 "lengths",
                                 "updates",
                                 "policy_loss",
                                 "value_loss",
                                 "reward_loss",
                                 "consistency_loss",
                                 "gradient_norms",
                                 "learning_rates",
                                 "simulations",
                                 "reanalysed",
                                 "acting_seconds",
                                 "beyond_value_limit",
                                 "beyond_reward_limit"};
  ByteReader reader(bytes);
  ReplicatedState state;
  RunCounts& counts = state.counts;
  reader(counts.env_steps, counts.updates, counts.episodes, counts.paced_steps,
         counts.published_updates, counts.target_updates, counts.replay_steps, counts.replay_bytes,
         counts.drawing_rows);
  const auto sums = reader.next<std::vector<double>>();
  for (size_t i = 0; i < std::min(sums.size(), kSumNames.size()); ++i)
    state.metric_sums.push_back({kSumNames[i], sums[i]});
  LearnerState& learner = state.learner;
  reader(learner.weights.parameters, learner.weights.statistics, learner.first_moment,
         learner.second_moment, learner.steps);
  return state;
}

}  // namespace

RunState read_state(std::string_view bytes, int players) {
  ByteReader reader(bytes);
  RunState state;
  Reporting& reporting = state.reporting;
  reader(state.settings, state.spaces, reporting.logged_at, reporting.scheduled_evaluations,
         reporting.best_return, reporting.seconds, reporting.log_sizes.metrics,
         reporting.log_sizes.events);
  state.training = read_replicated(reader.next<std::string>());
  for (auto left = reader.next<uint64_t>(); left > 0; --left)
    state.games.push_back(read_game(reader.next<std::string>()));
  reader(state.published_weights.parameters, state.published_weights.statistics,
         state.target_weights.parameters, state.target_weights.statistics);
  for (auto left = reader.next<int32_t>(); left > 0; --left)
    state.replays.push_back(read_replay(reader.next<std::string>(), players));
  return state;
}

std::vector<Episode> read_chunk(std::string_view bytes, int players) {
  std::vector<Episode> episodes;
  for (ByteReader reader(bytes); !reader.at_end();)
    episodes.push_back(read_episode(reader, players));
  return episodes;
}

}  // namespace muzero::format_1
