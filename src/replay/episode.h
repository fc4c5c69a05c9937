#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/stored_as.h"
#include "model/per_player.h"
#include "replay/returns.h"

namespace muzero {

/// One move, with the search's value of the position before it.
struct Move {
  static constexpr float kWhollyOffPolicy = 255;

  int32_t action = 0;
  float value = 0;  // for the player who moved
  uint8_t player = 0;
  /// Value targets stop here: the action was drawn at random, or what followed is not known.
  bool explored = false;
  /// In a logged episode, whether the value now comes from a search and not from the logged return.
  bool reanalysed = false;
  /// How far the latest search would avoid the action, from 0 to kWhollyOffPolicy. A λ-return
  /// follows the move that much less.
  uint8_t off_policy = 0;
  uint16_t chance = 0;          // the environment's label for the random outcome
  float advantage = 0;          // how much more than `value` the search expected of this action
  int64_t weights_version = 0;  // how many updates the weights that searched it had had
  uint64_t frame_end = 0;       // where its observation ends in Episode::frames

  static constexpr auto columns() {
    return std::tuple{StoredAs{"action", &Move::action},
                      StoredAs{"value", &Move::value},
                      StoredAs{"player", &Move::player},
                      StoredAs{"explored", &Move::explored},
                      StoredAs{"reanalysed", &Move::reanalysed},
                      StoredAs{"off_policy", &Move::off_policy},
                      StoredAs{"chance", &Move::chance},
                      StoredAs{"advantage", &Move::advantage},
                      StoredAs{"weights_version", &Move::weights_version},
                      StoredAs{"frame_end", &Move::frame_end}};
  }
};

enum class Ending : uint8_t { open, terminated, truncated };

/// An episode, or the piece of one that an actor played in a round. The vectors of numbers have the
/// same count of entries for each move.
struct Episode {
  static constexpr int kLoggedGame = -1;

  int game = 0;
  int64_t number = 0;  // among that game's episodes
  std::vector<Move> moves;
  std::vector<float> rewards;  // for each player
  std::string frames;          // each move's observation, compressed separately
  std::vector<float> policies;
  std::vector<uint8_t> legal_bits;
  Ending ending = Ending::open;
  /// After a truncation, the last observation's value and the player who was to move.
  float final_value = 0;
  uint8_t final_player = 0;
  /// With Sampled MuZero, the sampled actions that each policy is over.
  std::vector<float> samples = {};
  /// The actions taken, if they are vectors.
  std::vector<float> action_vectors = {};
  /// The observation after the last move, compressed. It is kept only if the learner or a bootstrap
  /// needs it.
  std::string last_frame = {};
  /// Where each player has a value of its own: Move::value, Move::advantage and `final_value` for
  /// all of them, starting with the player to move.
  std::vector<float> player_values = {}, player_advantages = {}, final_values = {};

  /// Whether it comes from the user's log, and not from an actor.
  bool logged() const { return game == kLoggedGame; }
  int length() const { return static_cast<int>(moves.size()); }
  int players() const { return static_cast<int>(rewards.size() / moves.size()); }

  /// Appends a move. Call `add_rewards` once its reward is known.
  void add(Move move, std::span<const uint8_t> frame, std::span<const float> policy,
           std::span<const uint8_t> legal, std::span<const float> sampled = {},
           std::span<const float> action_vector = {});
  /// Adds every player's reward for the first move that has none. This is for one player, or a
  /// zero-sum game, where the other player loses what the mover gains.
  void add_rewards(int players, float movers_reward);
  /// Adds the rewards of a game in which each player has a reward of its own.
  void add_rewards(int players, const Outcome& outcome);
  /// Copies the moves from `first` up to `end`, with only their frames, actions and action masks.
  Episode excerpt(int first, int end) const;
  void append(const Episode& piece);
  /// Ends an open episode as truncated. Its last position becomes the one to bootstrap from.
  void cut_short();
  /// Replaces a position's search results with reanalysed ones.
  void revise(int move, float value, std::span<const float> policy, std::span<const float> sampled);
  /// Moves that share of a position's policy onto the action that was taken there.
  void favour_action_taken(int move, float share);
  void revise_players(int move, std::span<const float> values, std::span<const float> advantages);

  void read_frame(int move, std::span<uint8_t> frame) const;
  void read_legal(int move, std::span<uint8_t> legal) const;
  /// Whether all of the `actions` actions were legal at every move.
  bool allows_all(int actions) const;
  std::span<const float> policy(int move) const { return entries_of(policies, move); }
  std::span<const float> samples_of(int move) const { return entries_of(samples, move); }
  std::span<const float> action_vector(int move) const { return entries_of(action_vectors, move); }
  /// The reward of the player who made the move.
  float reward(int move) const { return entries_of(rewards, move)[moves[move].player]; }
  /// Every player's reward, starting with the player who made the move.
  PerPlayer rewards_from_mover(int move) const;
  /// The first player's undiscounted return.
  double score() const;

  /// The return for the player who makes move `first`, over the moves up to `end`.
  float return_over(int first, int end, float discount, PlayerValue after) const {
    const size_t width = players();
    return discounted_return({&rewards[first * width], (end - first) * width}, players(),
                             moves[first].player, discount, after);
  }
  /// Whether a move has a value target. The last move of a truncated logged episode has none if no
  /// observation follows it and it has not been reanalysed.
  bool knows_value(int move) const {
    return !logged() || ending != Ending::truncated || move + 1 < length() || !last_frame.empty() ||
           moves[move].reanalysed;
  }
  /// The n-step value of a position for its player. With `of_action`, it is the value of the action
  /// taken there.
  float value_target(int move, int steps, float discount, bool of_action = false) const;

  /// Like `value_target`, but a λ-return, which mixes the n-step values up to n = `steps`.
  float lambda_return(int move, int steps, float discount, float lambda, bool of_action) const;

  /// Where each player has a value of its own: the λ-return of each, starting with the player to
  /// move. With a λ of 1 these are n-step values.
  PerPlayer player_returns(int move, int steps, float discount, float lambda, bool of_action) const;
  /// Each player's return over one move, given their values after it.
  PerPlayer player_returns_over(int move, float discount, const PerPlayer& after) const;

  void shrink_to_fit();
  size_t bytes() const;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"game", &Episode::game},
                      StoredAs{"number", &Episode::number},
                      StoredAs{"moves", &Episode::moves},
                      StoredAs{"rewards", &Episode::rewards},
                      StoredAs{"frames", &Episode::frames},
                      StoredAs{"policies", &Episode::policies},
                      StoredAs{"legal_bits", &Episode::legal_bits},
                      StoredAs{"ending", &Episode::ending},
                      StoredAs{"final_value", &Episode::final_value},
                      StoredAs{"final_player", &Episode::final_player},
                      StoredAs{"samples", &Episode::samples},
                      StoredAs{"action_vectors", &Episode::action_vectors},
                      StoredAs{"last_frame", &Episode::last_frame},
                      StoredAs{"player_values", &Episode::player_values},
                      StoredAs{"player_advantages", &Episode::player_advantages},
                      StoredAs{"final_values", &Episode::final_values}};
  }

  /// Serialises the episode for a message between ranks.
  template <class Archive>
  void transfer(Archive& archive) {
    std::apply([&](const auto&... column) { archive(this->*column.member...); }, columns());
  }

 private:
  /// From 0 to 1: how well the action that was taken fits the move's present search results.
  float agreement_with_search(int move) const;
  /// The stored value of the position before a move, or after the last one.
  PlayerValue value_before(int move) const {
    if (move < length()) return {moves[move].player, moves[move].value};
    return ending == Ending::truncated ? PlayerValue{final_player, final_value} : PlayerValue{};
  }
  PerPlayer player_values_before(int move) const;
  /// Whether this is the last move of a truncated logged episode. Its own stored value is then its
  /// target, since that is kept up to date and `final_value` is not.
  bool ends_truncated_log(int move) const {
    return logged() && ending == Ending::truncated && move + 1 == length();
  }
  /// The first move that an n-step value or a λ-return does not follow.
  int end_of_n_steps(int move, int steps, bool of_action) const;
  int end_of_lambda_return(int move, int steps, bool of_action) const;
  /// Whether reanalysis may have renewed this move's value and not that of the next position.
  bool next_is_stale(int move) const {
    if (move + 1 == length()) return ending == Ending::truncated && moves[move].explored;
    return moves[move + 1].weights_version < moves[move].weights_version;
  }
  std::span<const float> entries_of(const std::vector<float>& all, int move) const {
    const size_t size = all.size() / moves.size();
    return {all.data() + move * size, size};
  }
};

}  // namespace muzero
