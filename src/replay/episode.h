#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace muzero {

/// One move, with what the search made of the position before it.
struct Move {
  int32_t action = 0;
  float reward = 0;  // for the player who moved
  float value = 0;   // likewise
  uint8_t player = 0;
  /// Value targets stop here: the action was drawn at random, or what followed is not known.
  uint8_t explored : 1 = 0;
  /// In a logged episode: the value is a search's, and no longer the return that followed.
  uint8_t reanalysed : 7 = 0;
  uint16_t chance = 0;
  int64_t weights_version = 0;  // the updates behind the weights that searched
  uint64_t frame_end = 0;
};

enum class Ending : uint8_t { open, terminated, truncated };

/// An episode, or the piece of one that an actor played in a round.
struct Episode {
  static constexpr int kLoggedGame = -1;

  int game = 0;
  int64_t number = 0;  // among that game's episodes
  std::vector<Move> moves;
  std::string frames;  // each move's, compressed by itself
  std::vector<float> policies;
  std::vector<uint8_t> legal_bits;
  Ending ending = Ending::open;
  /// After a truncation: the last observation's value, and whose it is.
  float final_value = 0;
  uint8_t final_player = 0;
  /// Where actions are sampled: those that each policy is over. And the continuous ones taken.
  std::vector<float> samples = {}, action_vectors = {};
  /// What the last move led to, compressed, where the learner or a bootstrap needs it.
  std::string last_frame = {};

  /// Whether the user gave it, and no actor played it.
  bool logged() const { return game == kLoggedGame; }
  int length() const { return static_cast<int>(moves.size()); }
  void add(Move move, std::span<const uint8_t> frame, std::span<const float> policy,
           std::span<const uint8_t> legal, std::span<const float> sampled = {},
           std::span<const float> action_vector = {});
  /// Those moves with their frames and masks alone.
  Episode excerpt(int first, int end) const;
  void append(const Episode& piece);
  /// Ends an open episode as truncated. Its last position becomes the one to bootstrap from.
  void cut_short();
  void read_frame(int move, std::span<uint8_t> frame) const;
  void read_legal(int move, std::span<uint8_t> legal) const;
  /// Whether no mask forbade any of that many actions.
  bool allows_all(int actions) const;
  std::span<const float> policy(int move) const { return share_of(policies, move); }
  std::span<const float> samples_of(int move) const { return share_of(samples, move); }
  std::span<const float> share_of(const std::vector<float>& all, int move) const {
    const size_t size = all.size() / moves.size();
    return {all.data() + move * size, size};
  }
  void revise(int move, float value, std::span<const float> policy, std::span<const float> sampled);
  void shrink_to_fit();
  size_t bytes() const;
  /// Undiscounted, for the first player.
  double total_reward() const;

  /// False at the last move of a log that was cut with no observation after it.
  bool knows_value(int move) const {
    return !logged() || ending != Ending::truncated || move + 1 < length() || !last_frame.empty() ||
           moves[move].reanalysed != 0;
  }
  /// The n-step value of a position, for its player, or that of the action taken there.
  float value_target(int move, int steps, float discount, bool of_action = false) const;

  template <class Archive>
  void transfer(Archive& archive) {
    archive(game, number, moves, frames, policies, legal_bits, ending, final_value, final_player,
            samples, action_vectors, last_frame);
  }
};

}  // namespace muzero
