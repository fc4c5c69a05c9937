#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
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

struct Spaces {
  std::vector<TensorSpec> observation;
  int actions = 0;
  /// One, or two in a zero-sum game.
  int players = 1;
  /// False if a player may move twice in a row. The model then learns who moves next.
  bool alternating = true;
  /// Kept with the weights and never read by the engine. Python stores its spaces here.
  std::string notes = {};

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

  bool ended() const { return terminated || truncated; }
};

/// One copy of an environment. Different copies are used from different threads.
class Game {
 public:
  virtual ~Game() = default;

  virtual Spaces spaces() const = 0;
  /// Starts an episode. All randomness should follow from `seed`.
  virtual void reset(uint64_t seed) = 0;
  virtual Outcome step(int action) = 0;
  /// Writes the frame, as the player to move sees it.
  virtual void observe(std::span<uint8_t> frame) const = 0;

  /// `legal` comes as all ones: clear the actions that are not allowed.
  virtual void mask(std::span<uint8_t> /*legal*/) const {}
  virtual int player() const { return 0; }

  /// With these two a run resumes exactly. Without, its open episodes are cut short.
  virtual std::optional<std::string> save() const { return std::nullopt; }
  virtual void restore(std::string_view /*state*/) {}
  /// Needed by the opponents that search the real rules.
  virtual std::unique_ptr<Game> clone() const { return nullptr; }
};

}  // namespace muzero

/// Put this in a shared library, and `muzero train --env LIBRARY.so` trains on that game.
#define MUZERO_EXPORT_GAME(GameType)                                         \
  extern "C" [[gnu::visibility("default")]] muzero::Game* muzero_game_v1() { \
    return new GameType();                                                   \
  }
