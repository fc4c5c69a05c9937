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

/// A way to turn or mirror the game that changes nothing in it. Each list says where an entry goes.
struct Symmetry {
  /// The values of the observation, which must be one tensor.
  std::vector<int> values;
  std::vector<int> actions;
  std::vector<int> outcomes = {};
};

struct Spaces {
  std::vector<TensorSpec> observation;
  int actions = 0;
  /// One, or two in a zero-sum game.
  int players = 1;
  /// False if a player may move twice in a row. The model then learns who moves next.
  bool alternating = true;
  /// Kept with the weights and never read by the engine. Python stores its spaces here.
  std::string notes = {};
  /// The bounds of a continuous action's numbers. With these, `actions` is 1.
  std::vector<float> low = {}, high = {};
  /// How many values Outcome::chance takes, if the game labels its luck.
  int chance_outcomes = 0;
  /// But for the identity.
  std::vector<Symmetry> symmetries = {};
  /// What people call the actions. Without these they go by their numbers.
  std::vector<std::string> action_names = {};

  /// A frame is the observation's tensors, one after another, without padding.
  size_t frame_bytes() const {
    size_t bytes = 0;
    for (const TensorSpec& tensor : observation) bytes += tensor.bytes();
    return bytes;
  }
};

/// What an action led to.
struct Outcome {
  /// For each player.
  std::array<float, 2> rewards{};
  /// A true end: nothing more can be earned.
  bool terminated = false;
  /// Cut short by a time limit.
  bool truncated = false;
  int chance = 0;

  bool ended() const { return terminated || truncated; }
};

struct Picture {
  int width = 0, height = 0;
  /// Red, green and blue for each pixel, row by row from the top.
  std::vector<uint8_t> rgb = {};
};

/// One copy of an environment. Different copies are used from different threads.
/// It is a binary interface, with Spaces and Outcome: any change needs a new muzero_game_vN.
class Game {
 public:
  virtual ~Game() = default;

  virtual Spaces spaces() const = 0;
  /// Starts an episode. All randomness should follow from `seed`.
  virtual void reset(uint64_t seed) = 0;
  /// A game has one of these two, as its actions are discrete or continuous.
  virtual Outcome step(int /*action*/) { throw std::logic_error("this game has no step()"); }
  virtual Outcome steer(std::span<const float> /*action*/) {
    throw std::logic_error("this game has no steer()");
  }
  /// Writes the frame, as the player to move sees it.
  virtual void observe(std::span<uint8_t> frame) const = 0;

  /// `legal` comes as all ones: clear the actions that are not allowed.
  virtual void mask(std::span<uint8_t> /*legal*/) const {}
  virtual int player() const { return 0; }

  /// With these two a run resumes exactly. Without, its open episodes are cut short.
  virtual std::optional<std::string> save() const { return std::nullopt; }
  virtual void restore(std::string_view /*state*/) {}
  /// Needed by all that searches the real rules. A game with luck needs `reseed` as well.
  virtual std::unique_ptr<Game> clone() const { return nullptr; }
  /// Takes the position that a frame shows, if a frame is enough for that.
  virtual bool set_position(std::span<const uint8_t> /*frame*/) { return false; }

  /// For people to look at. A game may have either, both or neither.
  virtual std::string text() const { return ""; }
  virtual Picture picture() const { return {}; }

  /// Draws all the luck still to come from `seed`, and changes nothing that the players have seen:
  /// seed the generator again, and shuffle the cards not yet shown. A search calls it on its
  /// copies, so that they cannot foresee the episode. Returns false in a game with no luck after
  /// its start.
  virtual bool reseed(uint64_t /*seed*/) { return false; }
};

}  // namespace muzero

/// Put this in a shared library, and `muzero train --env LIBRARY.so` trains on that game.
#define MUZERO_EXPORT_GAME(GameType)                                         \
  extern "C" [[gnu::visibility("default")]] muzero::Game* muzero_game_v2() { \
    return new GameType();                                                   \
  }
