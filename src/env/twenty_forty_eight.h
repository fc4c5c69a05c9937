#pragma once

#include <algorithm>

#include "core/random.h"
#include "env/plain_game.h"

namespace muzero {

/// The whole state of a game of 2048.
struct Tiles2048 {
  std::array<uint8_t, 16> powers;  // each tile's exponent, row by row; 0 is an empty cell
  Random random;

  bool is_valid() const { return std::ranges::max(powers) <= 17; }
};

/// The game 2048. The actions are up, down, left and right, and a merge's reward is the value of
/// the merged tile. The frame has a plane for each power of two. A chance outcome is twice the
/// index of the cell where a tile appears, plus 1 if that tile is a four.
class TwentyFortyEight final : public PlainGame<TwentyFortyEight, Tiles2048> {
 public:
  /// When a merge's reward is 1 instead of the tile's value. Evaluation uses `in_copies`: the game
  /// itself keeps the true score, but its clones pay as in training, since a search adds their
  /// rewards to the network's values.
  enum class CountsMerges : uint8_t { never, in_copies, always };

  explicit TwentyFortyEight(CountsMerges counts_merges = CountsMerges::never)
      : counts_merges_(counts_merges) {}

  Spaces spaces() const override;
  void reset(uint64_t seed) override;
  Outcome step(int action) override;
  void observe(std::span<uint8_t> frame) const override;
  void mask(std::span<uint8_t> legal) const override;
  std::unique_ptr<Game> clone() const override;
  bool set_position(std::span<const uint8_t> frame) override;
  std::string text() const override;
  Picture picture() const override;
  bool reseed(uint64_t seed) override;

 private:
  /// Puts a two or a four on a random empty cell, and returns the chance outcome.
  int add_tile();

  CountsMerges counts_merges_;
};

}  // namespace muzero
