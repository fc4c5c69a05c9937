#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace muzero {

inline constexpr int kMostPlayers = 8;

enum class DataType : uint8_t { uint8, float32 };

/// One named part of an observation. Images are height × width × channels.
struct TensorSpec {
  std::string name;
  DataType type = DataType::float32;
  std::vector<int> shape;
  /// The network sees each value times this, such as 1/255 for pixels.
  float scale = 1;

  size_t values() const {
    size_t count = 1;
    for (const int extent : shape) count *= extent;
    return count;
  }
  size_t bytes() const { return values() * (type == DataType::uint8 ? 1 : sizeof(float)); }
  bool operator==(const TensorSpec&) const = default;
};

/// A rotation or reflection under which the game's rules are the same. Each list is a permutation:
/// entry i says where item i goes.
struct Symmetry {
  /// Permutes the values of the observation, which must be one tensor.
  std::vector<int> values;
  std::vector<int> actions;
  /// Permutes the chance outcomes.
  std::vector<int> outcomes = {};
};

/// Describes a game's observations, actions and players.
struct Spaces {
  std::vector<TensorSpec> observation;
  int actions = 0;
  /// From 1 to kMostPlayers.
  int players = 1;
  /// False if a player may move twice in a row. The model then learns who moves next.
  bool alternating = true;
  /// Kept with the weights and never read by the engine. Python stores its spaces here.
  std::string notes = {};
  /// The bounds of each component of a continuous action. Without `factors`, `actions` must then
  /// be 1.
  std::vector<float> low = {}, high = {};
  /// How many values Outcome::chance takes, if the game labels its random outcomes.
  int chance_outcomes = 0;
  /// The game's symmetries, leaving out the identity.
  std::vector<Symmetry> symmetries = {};
  /// The actions' names, for display. Without these, actions are shown by number.
  std::vector<std::string> action_names = {};
  /// For an action made of several discrete choices: how many options each has. `actions` must be
  /// their sum, and a mask lists the options of one factor after another.
  std::vector<int> factors = {};

  /// How many numbers Game::steer gets, or 0 if actions go to Game::step.
  size_t action_vector_size() const { return low.size() + factors.size(); }

  /// A frame is the observation's tensors, one after another, without padding.
  size_t frame_bytes() const {
    size_t bytes = 0;
    for (const TensorSpec& tensor : observation) bytes += tensor.bytes();
    return bytes;
  }
};

/// The result of one step.
struct Outcome {
  /// The rewards of the first two players.
  std::array<float, 2> rewards{};
  /// The episode reached a terminal state, so no more reward can follow.
  bool terminated = false;
  /// The episode was cut short by a time limit.
  bool truncated = false;
  /// Which random outcome happened, if the game sets Spaces::chance_outcomes.
  int chance = 0;
  /// The rewards of the other players.
  std::array<float, kMostPlayers - 2> later_rewards{};

  float& reward(int player) { return player < 2 ? rewards[player] : later_rewards[player - 2]; }
  float reward(int player) const {
    return player < 2 ? rewards[player] : later_rewards[player - 2];
  }
  bool ended() const { return terminated || truncated; }
};

/// An RGB image of a game, for people to look at.
struct Picture {
  int width = 0, height = 0;
  /// Red, green and blue for each pixel, row by row from the top.
  std::vector<uint8_t> rgb = {};
};

/// One instance of an environment. Different instances are used from different threads.
/// Game, Spaces and Outcome form a binary interface: any change to them needs a new muzero_game_vN.
class Game {
 public:
  virtual ~Game() = default;

  virtual Spaces spaces() const = 0;
  /// Starts an episode. All randomness should follow from `seed`.
  virtual void reset(uint64_t seed) = 0;
  /// Override `step` if the actions are discrete, or `steer` if they are continuous or have
  /// factors. `steer` gets the continuous components, and then the index of each factor's option.
  virtual Outcome step(int /*action*/) { throw std::logic_error("this game has no step()"); }
  virtual Outcome steer(std::span<const float> /*action*/) {
    throw std::logic_error("this game has no steer()");
  }
  /// Writes the frame, as the player to move sees it.
  virtual void observe(std::span<uint8_t> frame) const = 0;

  /// `legal` is all ones on entry: clear the actions that are not allowed.
  virtual void mask(std::span<uint8_t> /*legal*/) const {}
  /// The player to move.
  virtual int player() const { return 0; }

  /// If a game implements `save` and `restore`, a run resumes exactly. If not, resuming cuts the
  /// unfinished episodes short.
  virtual std::optional<std::string> save() const { return std::nullopt; }
  virtual void restore(std::string_view /*state*/) {}
  /// Any search over the real rules needs this. A stochastic game needs `reseed` as well.
  virtual std::unique_ptr<Game> clone() const { return nullptr; }
  /// Sets the game to the position that a frame shows. Returns false if a frame is not enough.
  virtual bool set_position(std::span<const uint8_t> /*frame*/) { return false; }

  /// These render the game for people. A game may have either, both or neither.
  virtual std::string text() const { return ""; }
  virtual Picture picture() const { return {}; }

  /// Resamples all future randomness from `seed`, without changing anything that the players have
  /// seen: for example, reseed the generator and shuffle the cards not yet shown. A search calls it
  /// on its clones, so that they cannot foresee the real episode. Returns false if the game has no
  /// randomness after its start.
  virtual bool reseed(uint64_t /*seed*/) { return false; }
};

}  // namespace muzero

/// Put this in a shared library, and `muzero train --env LIBRARY.so` trains on that game.
#define MUZERO_EXPORT_GAME(GameType)                                         \
  extern "C" [[gnu::visibility("default")]] muzero::Game* muzero_game_v2() { \
    return new GameType();                                                   \
  }
