#pragma once

#include "core/bytes.h"
#include "env/atari.h"

namespace muzero {

/// What an agent sees of an Atari game. A view reads nothing of the emulator but its screen.
class AtariView {
 public:
  virtual ~AtariView() = default;

  virtual std::vector<TensorSpec> tensors() const = 0;
  /// Makes the observation from the first screen of a game.
  virtual void start(const Emulator& emulator) = 0;
  /// Stores the current screen, which the next `look` combines with its own. Some sprites are drawn
  /// only in every other frame.
  virtual void keep_frame(const Emulator& emulator) = 0;
  /// Makes the observation from the screen after a move. `action` is ALE's name for the action that
  /// the agent chose.
  virtual void look(const Emulator& emulator, std::string_view action) = 0;
  virtual void observe(std::span<uint8_t> frame) const = 0;
  virtual void save(ByteWriter& writer) const = 0;
  virtual void restore(ByteReader& reader) = 0;
};

/// Makes a view of the downscaled screen, or with `env.objects` of the objects found on it.
std::unique_ptr<AtariView> make_atari_view(const EnvSettings& settings, const Emulator& emulator);

/// The unprocessed screen, in RGB.
Picture picture_of(const Emulator& emulator);

}  // namespace muzero
