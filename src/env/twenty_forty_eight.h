#pragma once

#include <algorithm>

#include "core/random.h"
#include "env/plain_game.h"

namespace muzero {

struct Tiles2048 {
  std::array<uint8_t, 16> powers;  // of two, row by row; 0 is empty
  Random random;

  bool is_sound() const { return std::ranges::max(powers) <= 17; }
};

/// 2048. The actions are up, down, left and right, and a merge pays the new tile. The frame has a
/// plane for each power. A chance outcome is twice the new tile's cell, plus 1 for a four.
class TwentyFortyEight final : public PlainGame<TwentyFortyEight, Tiles2048> {
 public:
  /// With `counts_merges`, each merge pays 1.
  explicit TwentyFortyEight(bool counts_merges = false) : counts_merges_(counts_merges) {}

  Spaces spaces() const override;
  void reset(uint64_t seed) override;
  Outcome step(int action) override;
  void observe(std::span<uint8_t> frame) const override;
  void mask(std::span<uint8_t> legal) const override;
  std::string text() const override;
  Picture picture() const override;
  bool reseed(uint64_t seed) override;

 private:
  int add_tile();

  bool counts_merges_;
};

}  // namespace muzero
