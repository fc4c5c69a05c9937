#pragma once

#include "core/bytes.h"
#include "env/sprites.h"

namespace muzero {

/// Follows the sprites of a game from one move to the next. An object is a sprite that has moved.
class ObjectTracker {
 public:
  struct Velocity {
    float x, y;  // in pixels a move
  };
  struct Track {
    Sprite sprite;                         // where it was last seen
    std::array<Velocity, 2> velocities{};  // the latest first
    int moves_unseen = 0;
    int age = 0;
    /// Rises when the sprite travels, and falls when it rests. At 0 it does not count as an object.
    int activity = 0;
  };

  /// Starts a game. All of its first screen is scenery until it moves.
  void start(Picture screen);
  /// `frame_before` is as for `find_sprites`.
  void update(Picture screen, const Picture* frame_before);
  /// The objects, with those that have the fewest look-alikes first, and among equals the most
  /// active.
  std::vector<Track> objects() const;

  void save(ByteWriter& writer) const { writer(scenery_.rgb, tracks_); }
  /// The stored game must have a screen of that size.
  void restore(ByteReader& reader, int width, int height);

 private:
  void follow(const std::vector<Sprite>& sprites);
  void update_scenery(Picture screen);

  Picture scenery_;  // each pixel as it last looked with no sprite in front of it
  std::vector<Track> tracks_;
};

}  // namespace muzero
