#pragma once

#include <muzero/game.h>

#include <algorithm>

/// Fetch the key at the left end of a corridor, and then leave by the door at its right end.
class Corridor final : public muzero::Game {
 public:
  muzero::Spaces spaces() const override {
    return {.observation = {{"observation", muzero::DataType::uint8, {kLength + 1}}}, .actions = 2};
  }

  void reset(uint64_t seed) override {
    position_ = 1 + static_cast<int>(seed % (kLength - 1));
    has_key_ = false;
    steps_ = 0;
  }

  muzero::Outcome step(int action) override {
    position_ = std::clamp(position_ + (action == 0 ? -1 : 1), 0, kLength - 1);
    has_key_ = has_key_ || position_ == 0;
    const bool escaped = has_key_ && position_ == kLength - 1;
    return {
        .rewards = {escaped ? 1.0F : 0.0F, 0}, .terminated = escaped, .truncated = ++steps_ == 50};
  }

  void observe(std::span<uint8_t> frame) const override {
    std::ranges::fill(frame, 0);
    frame[position_] = 1;
    frame[kLength] = has_key_ ? 1 : 0;
  }

 private:
  static constexpr int kLength = 6;
  int position_ = 1;
  bool has_key_ = false;
  int steps_ = 0;
};
